// What a run must do about the files that its source has, and those that it no longer has.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/files/inventory.h"
#include "engine/files/loaded_rows.h"
#include "engine/report.h"

namespace skippr {

/// Files that are committed together with the removal of what they displace, or not at all.
struct FileReplacement {
  /// The stream that they share. Under `namespace_fields` all files go together, by no name.
  std::string group;
  std::vector<SourceFile> files;
  /// The tables that are replaced whole.
  std::set<std::string> tables;
  /// See Replacements::compare_rows().
  bool compares_rows = false;
  /// The files that are read again or have gone, and those of their rows that must be taken out.
  std::set<std::int64_t> ids;
  Provenance rows;
  /// The keys of the gone files of which no row is left, so that they load if they come back.
  std::vector<std::string> forgotten;
  /// The ids of those files that the others can go on without, if they cannot be loaded.
  std::set<std::int64_t> separable;
};

struct FilePlan {
  /// Committed as they come.
  std::vector<SourceFile> added;
  /// The ids of the files that are merged again from their start, so that their deadletters may
  /// recur.
  std::set<std::int64_t> merged_again;
  std::vector<FileReplacement> replacements;
  /// The groups between which rows move. Were only some replaced, rows would be doubled or lost.
  std::set<std::string> tied;
  /// Where each file is read from, as Feed takes it.
  SourcePositions starts;
  std::vector<Error> failures;

  /// Takes all of the `tied` groups out of `replacements`, if any is missing there.
  void drop_broken_tie();
};

/// `positions` are the journal's, with the inventory's updates.
FilePlan plan_files(const Pipeline& pipeline, const WalState& wal, ProvenanceOf provenance,
                    const Inventory& inventory, const SourcePositions& positions,
                    const Refresh& refresh);

/// The journal's entry that tells a later plan that the tables of `group` mirror exactly `files`,
/// once they have been read to `positions`.
SourcePositions mirror_mark(const std::string& group, std::span<const SourceFile> files,
                            const SourcePositions& positions);

}  // namespace skippr

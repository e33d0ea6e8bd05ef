// Tells which known file each listed one is, by its path and then by its content.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "engine/files/inventory.h"

namespace skippr {

/// Enough to pass over what closes a JSON array.
inline constexpr std::size_t kProbeBytes = 4096;
/// The version of a file that an earlier run has found to be missing.
inline constexpr std::string_view kMissing = "missing";

/// A listed file, and the known one that it is taken for so far.
struct Match {
  ListedFile listed;
  /// The key of that one's record, or empty.
  std::string known_as;
  bool is_waiting = false;
  /// Its version vouches for it.
  bool is_settled = false;
};

struct Matching {
  /// For the files that are not empty, in their order.
  std::vector<Match> matches;
  /// The known files that none of those is, and the empty files, by key.
  std::map<std::string, FileRecord> unclaimed;
  std::map<std::string, SourceFile> empty;
  /// The keys of the files that were listed with a fault.
  std::set<std::string> held;
  /// As in Inventory.
  std::vector<Error> failures;
  std::int64_t files_waiting = 0;
};

Matching match_files(const Pipeline& pipeline, const WalState& wal, std::vector<SourceFile> listed,
                     const SourcePositions& positions, const std::stop_token& stop);

/// Calls `look` with a reader of the file. A fault makes it unreadable, and is added to `failures`.
void look_at(const Pipeline& pipeline, ListedFile& listed, std::vector<Error>& failures,
             const std::stop_token& stop, const std::function<void(FileReader&)>& look);

/// What FileRecord::path_digest is for rows that are loaded under `key`.
std::uint64_t digest_at(const FileRules& rules, const std::string& key);

/// Whether a change to the source's `tables` has left the file's rows in another table.
bool is_rerouted(const Pipeline& pipeline, const WalState& wal, const ListedFile& listed);

}  // namespace skippr

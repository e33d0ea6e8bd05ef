// Runs of files that replace tables or partitions, instead of adding to them.
#pragma once

#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/pipeline.h"

namespace skippr {

/// What a run must do with the files that its source lists.
struct FilePlan {
  /// Read from where the ledger says, and committed as they come.
  std::vector<SourceFile> added;
  /// Read in full, and committed together or not at all.
  std::vector<SourceFile> replacing;
  /// The ledger's entries for files that were touched, but not changed.
  SourcePositions touched;
};

FilePlan plan_files(const Pipeline& pipeline, std::vector<SourceFile> listed,
                    const SourcePositions& ledger, const std::stop_token& stop);

/// The tables of `known` that `files` may feed.
std::vector<std::string> tables_fed_by(std::span<const SourceFile> files, const WalState& known,
                                       const DecodeRules& rules);

/// The ledger's entries that tell a later plan which tables mirror exactly these files, once they
/// have been read to `positions`.
SourcePositions mirror_marks(std::span<const SourceFile> files, const SourcePositions& positions,
                             const DecodeRules& rules);

}  // namespace skippr

// One pass over a source of files.
#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "engine/report.h"
#include "engine/writing_run.h"

namespace skippr {

/// Empty ones included. Warns if there are no others.
std::vector<SourceFile> list_files(const Pipeline& pipeline, const std::stop_token& stop,
                                   const RecallPositions& recall = {});

/// Where everything lands in one table, makes that the table that the pipeline's `columns` mean.
void extend_declarations(DecodeRules& rules, std::span<const SourceFile> files,
                         const WalState& wal);

/// Commits what is new in the `listed` files, under each table's write policy. A file that cannot
/// be loaded is noted in the run's report, and keeps a replacement of its table from happening.
void load_files(WritingRun& run, std::vector<SourceFile> listed, const Refresh& refresh);

}  // namespace skippr

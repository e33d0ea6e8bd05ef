#pragma once

#include "engine/inspect/compare/paired_table.h"
#include "engine/writing_run.h"

namespace skippr {

/// Commits the source's rows for the `wrong` keys of a table that merges, and moves no position.
/// That is sound if `run` had the lease when `pair` was opened: a row that is not behind is the
/// same at the mirror's position as it is now. It commits nothing if a row needs another column.
void repair_rows(WritingRun& run, PairedTable& pair, const WrongRows& wrong);

}  // namespace skippr

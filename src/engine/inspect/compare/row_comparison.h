#pragma once

#include <cstdint>

#include "engine/inspect/compare/paired_table.h"

namespace skippr {

/// Rows of the source that are known to have been set aside.
struct SetAside {
  /// By the rules, in any of the pipeline's tables.
  std::int64_t deadlettered = 0;
  /// By the sink, in this table.
  std::int64_t rejected = 0;
};

/// Counts the rows of `pair` into `result`, with their faults and the cure. Returns the
/// wrong ones: all of them if the cure is Cure::kRows, and else enough to name.
WrongRows compare_rows(PairedTable& pair, SetAside set_aside, ComparedTable& result);

}  // namespace skippr

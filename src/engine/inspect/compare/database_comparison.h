#pragma once

#include <set>
#include <string>
#include <vector>

#include "connector/comparable_source.h"
#include "engine/inspect/verify.h"

namespace skippr {

class WritingRun;

/// Compares each table that the source or the journal has, in order of name. `counts` says what has
/// been set aside.
std::vector<ComparedTable> compare_database(const Pipeline& pipeline,
                                            const ComparableSource& source,
                                            const Verification& counts);

/// Compares `tables` again, and applies Cure::kRows to those that still call for it.
void repair_database(WritingRun& run, const ComparableSource& source, const Verification& counts,
                     const std::set<std::string>& tables);

}  // namespace skippr

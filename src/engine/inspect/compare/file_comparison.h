#pragma once

#include <vector>

#include "engine/inspect/verify.h"

namespace skippr {

/// Decodes each loaded file again, and compares the rows with those of the tables, which come in
/// order of name. `counts` says what the sink has rejected.
std::vector<ComparedTable> compare_files(const Pipeline& pipeline, const Verification& counts);

}  // namespace skippr

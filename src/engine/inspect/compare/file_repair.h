#pragma once

#include <cstdint>
#include <set>

#include "engine/writing_run.h"

namespace skippr {

/// Replaces the rows of the files with these ids by what they give now, in one commit. It passes
/// over a file that has changed since it was loaded, or whose rows cannot be told from others.
void reload_files(WritingRun& run, const std::set<std::int64_t>& ids);

}  // namespace skippr

#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/inspect/survey/file_groups.h"

namespace skippr {

/// Patterns for an entry of `tables`. They match all of the group's files and as many of their
/// likely successors as they can, but none of the other `files`.
std::vector<std::string> choose_globs(const FileGroup& group, std::span<const SurveyedFile> files);

}  // namespace skippr

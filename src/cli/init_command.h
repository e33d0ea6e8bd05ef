#pragma once

#include <filesystem>

#include "cli/invocation.h"

namespace skippr::cli {

/// Writes a new config that loads the file, folder or glob `data` into a lake beside it, and shows
/// the tables that it chose. It never changes a config that exists.
void run_init(Invocation& invocation, const std::filesystem::path& data);

}  // namespace skippr::cli

#pragma once

#include <filesystem>

#include "cli/invocation.h"

namespace skippr::cli {

/// Writes a new config that loads the file, folder or glob `data` into a lake beside it. It never
/// changes a config that exists.
void run_init(Invocation& invocation, const std::filesystem::path& data);

}  // namespace skippr::cli

#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace skippr {

/// Looks up a variable by name.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

/// The variables of this process, as they are at each look-up.
Environment process_environment();

/// `environment`, then `.env.local`, then `.env` in `folder`. The files are read now.
Environment with_env_files(Environment environment, const std::filesystem::path& folder);

}  // namespace skippr

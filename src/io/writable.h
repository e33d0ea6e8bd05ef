#pragma once

#include <filesystem>

namespace skippr {

/// Throws unless this process may write to the absolute `path`, or create it with its parents.
/// Writes nothing. Returns the path, or else the nearest folder above it that exists.
std::filesystem::path require_writable(const std::filesystem::path& path);

}  // namespace skippr

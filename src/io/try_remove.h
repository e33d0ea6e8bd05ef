#pragma once

#include <filesystem>

#include "base/error.h"
#include "io/disk.h"

namespace skippr {

/// Removes a file that nothing refers to, if it can.
inline void try_remove(Disk& disk, const std::filesystem::path& file) try {
  disk.remove(file);
} catch (const Error&) {
  // It does no harm there, and any error under way matters more.
}

}  // namespace skippr

#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>

namespace skippr {

class ThreadPool;

/// What a long job on rows may use.
struct Workspace {
  /// With none, the calling thread does everything.
  ThreadPool* pool = nullptr;
  std::int64_t memory_limit = 0;
  /// Takes what does not fit in memory, in files with no name.
  std::filesystem::path spill_folder;
  std::stop_token stop;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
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

  /// Calls `task` with each number below `count`, on as many threads as the pool and the memory
  /// limit allow. If one throws, it waits for those under way and throws that. The caller must not
  /// be one of the pool's threads.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task) const;
};

}  // namespace skippr

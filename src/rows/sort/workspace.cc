#include "rows/sort/workspace.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "base/stop.h"
#include "io/thread_pool.h"

namespace skippr {
namespace {

/// A task takes a few megabytes for a file's pages and one batch, and shares the limit with others.
constexpr std::int64_t kLimitPerTask = 32 << 20;

}  // namespace

void Workspace::for_each(std::size_t count, const std::function<void(std::size_t)>& task) const {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        throw_if_stopped(stop);
        task(index);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  const auto workers =
      std::min<std::int64_t>({pool != nullptr ? pool->size() : 1, memory_limit / kLimitPerTask,
                              static_cast<std::int64_t>(count)});
  std::vector<std::future<void>> helpers;
  const auto wait = [&] { std::ranges::for_each(helpers, &std::future<void>::wait); };
  try {
    while (std::ssize(helpers) + 1 < workers) helpers.push_back(pool->submit(work));
    work();
  } catch (...) {
    wait();
    throw;
  }
  wait();
  for (auto& helper : helpers) helper.get();
}

}  // namespace skippr

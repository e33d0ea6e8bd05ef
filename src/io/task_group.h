#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>

namespace arrow::internal {
class TaskGroup;
}

namespace skippr {

class ThreadPool;

/// Tasks that may start more tasks, and are waited for together. They go ahead of those given to
/// ThreadPool::submit().
class TaskGroup {
 public:
  /// With no `pool`, each task runs at once on the thread that spawns it.
  explicit TaskGroup(ThreadPool* pool);

  /// Calls `start`, and waits for all that comes of it. Then it throws what one of them threw, if
  /// any did. It may be called once, and not on one of the pool's threads.
  void run(const std::function<void()>& start);

  /// For `start` and the tasks to call.
  void spawn(std::move_only_function<void()> task);

 private:
  void attempt(std::move_only_function<void()> task);

  std::shared_ptr<arrow::internal::TaskGroup> tasks_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace skippr

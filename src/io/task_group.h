#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>

namespace skippr {

class ThreadPool;

/// Tasks that may start more tasks, and are waited for together. They go ahead of those given to
/// ThreadPool::submit().
class TaskGroup {
 public:
  /// With no `pool`, each task runs at once on the thread that spawns it.
  explicit TaskGroup(ThreadPool* pool) : pool_(pool) {}

  /// Calls `start`, and waits for all that comes of it. Then it throws what one of them threw, if
  /// any did. It may be called once, and not on one of the pool's threads.
  void run(const std::function<void()>& start);

  /// For `start` and the tasks to call.
  void spawn(std::move_only_function<void()> task);

 private:
  void attempt(std::move_only_function<void()> task);

  ThreadPool* pool_;
  std::mutex mutex_;
  std::condition_variable all_ended_;
  int unended_ = 0;
  std::exception_ptr failure_;
};

}  // namespace skippr

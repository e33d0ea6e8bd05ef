#pragma once

#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

namespace arrow::internal {
class Executor;
class ThreadPool;
}  // namespace arrow::internal

namespace skippr {

/// One run's workers. They serve our tasks and Arrow's alike, so `threads` bounds both.
/// Destroying the pool waits for running tasks and drops the rest.
class ThreadPool {
 public:
  /// With 0 threads, one for each core that the process may use.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const;

  /// Runs `task` once Arrow has nothing queued: encoding frees memory, where decoding takes more.
  template <typename Task>
  std::future<std::invoke_result_t<Task>> submit(Task task) {
    std::packaged_task<std::invoke_result_t<Task>()> packaged(std::move(task));
    auto result = packaged.get_future();
    spawn(std::move(packaged));
    return result;
  }

  arrow::internal::Executor* executor() const;

 private:
  void spawn(std::move_only_function<void()> task);

  std::shared_ptr<arrow::internal::ThreadPool> pool_;
};

}  // namespace skippr

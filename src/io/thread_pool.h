#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

namespace skippr {

/// One run's workers. A thread starts when a task would otherwise wait, and ends once it has been
/// idle for a while. Destroying the pool waits for running tasks and drops the rest.
class ThreadPool {
 public:
  enum class Priority : std::uint8_t { kHigh, kLow };

  /// With 0 threads, one for each core that the process may use.
  explicit ThreadPool(int threads,
                      std::chrono::milliseconds idle_timeout = std::chrono::seconds(2));
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// The most threads that it runs at once.
  int size() const;

  /// Runs `task` once no TaskGroup has any queued: encoding frees memory, and decoding takes more.
  template <typename Task>
  std::future<std::invoke_result_t<Task>> submit(Task task) {
    std::packaged_task<std::invoke_result_t<Task>()> packaged(std::move(task));
    auto result = packaged.get_future();
    spawn(Priority::kLow, std::move(packaged));
    return result;
  }

  /// Tasks of one priority start in order. `task` must not throw.
  void spawn(Priority priority, std::move_only_function<void()> task);

 private:
  class Workers;

  std::unique_ptr<Workers> workers_;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>

namespace skippr {

struct WindowSize {
  /// With 1, tasks run on the caller's thread.
  int tasks = 1;
  /// What they may hold together. One task always fits.
  std::int64_t bytes = 0;
};

/// Runs tasks that spend time waiting for a disk or a server, a bounded number at a time. Any call
/// may throw what an earlier task did. Destroying it waits for those that are running.
class TaskWindow {
 public:
  explicit TaskWindow(WindowSize size) : size_(size) {}

  /// Waits for room, and starts `task`, which holds `bytes`.
  void run(std::int64_t bytes, std::move_only_function<void()> task);

  /// Returns once every task has succeeded.
  void finish();

 private:
  struct Running {
    std::future<void> outcome;
    std::int64_t bytes = 0;
  };

  void finish_oldest();

  WindowSize size_;
  std::deque<Running> running_;
  std::int64_t bytes_ = 0;
};

}  // namespace skippr

#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace skippr {

/// Runs one job at a time on a thread of its own, but in turns with its owner, so that the two can
/// share state that has no locks. The job has the turn only while the owner is inside start() or
/// give_turn(), and gives it up for its slow parts.
class CooperativeThread {
 public:
  CooperativeThread() = default;
  CooperativeThread(const CooperativeThread&) = delete;
  CooperativeThread& operator=(const CooperativeThread&) = delete;
  /// Waits for the job's slow part, after which it gets kInterrupted in place of a turn.
  ~CooperativeThread();

  // For the owner. Whatever the job throws comes out of the call in which it ends.
  bool is_busy() const { return thread_.joinable(); }
  void start(std::function<void()> job);
  /// Returns at once unless the job wants a turn or `wait` is set.
  void give_turn(bool wait = false);

  /// For the job: runs `slow` while the owner goes on, then waits for a turn.
  void aside(const std::function<void()>& slow);

  /// For `slow`: runs `brief` in a turn.
  void in_turn(const std::function<void()>& brief);

 private:
  enum class Job : std::uint8_t { kAside, kWantsTurn, kHasTurn, kEnded };

  void set(Job state);
  void await_turn();

  std::mutex mutex_;
  std::condition_variable changed_;
  Job state_ = Job::kEnded;
  bool abandoned_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace skippr

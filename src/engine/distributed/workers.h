#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <expected>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/error.h"

namespace skippr {

/// Where a run leaves tasks for a scheduler, such as Ray, and finds their outcomes. The scheduler
/// passes each task to run_task() somewhere, any number of times. Thread-safe.
class Workers {
 public:
  using Ticket = std::int64_t;

  /// `slots` tasks can run at once. Each gets about `task_bytes` of the source, or if that is 0 a
  /// size that suits the work.
  Workers(int slots, std::int64_t task_bytes) : slots_(slots), task_bytes_(task_bytes) {}

  int slots() const { return slots_; }
  std::int64_t task_bytes() const { return task_bytes_; }

  // For the run.

  Ticket submit(std::string task);
  bool is_done(Ticket ticket);

  /// The task's outcome, once. Throws the scheduler's failure to get one, or kInterrupted after
  /// `stop`.
  std::string await(Ticket ticket, const std::stop_token& stop);

  /// Its outcome is no longer wanted.
  void cancel(Ticket ticket);

  // For the scheduler.

  struct Order {
    Ticket ticket = 0;
    /// Unset to cancel it.
    std::optional<std::string> task;
  };

  /// Waits for one. Nothing once there is none left after close().
  std::optional<Order> next_order();

  void finish(Ticket ticket, std::expected<std::string, Error> outcome);
  void close();

 private:
  int slots_;
  std::int64_t task_bytes_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Ticket last_ticket_ = 0;
  std::deque<Order> orders_;
  /// Of each task that is wanted.
  std::map<Ticket, std::optional<std::expected<std::string, Error>>> outcomes_;
  bool is_closed_ = false;
};

}  // namespace skippr

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "wal/shared/swap_store.h"

namespace skippr {

/// Looks at a TimedLease from outside. For one thread at a time.
class LeaseWatch {
 public:
  struct Sighting {
    /// Unset if the lease is free, or has lapsed: by the holder's clock, or by ours since it was
    /// first seen as it is.
    std::optional<std::string> holder;
    std::string version;
    /// It has changed since the first look.
    bool has_changed = false;
  };

  Sighting look(SwapStore& store);

 private:
  std::optional<Sighting> last_;
  std::chrono::steady_clock::time_point unchanged_since_;
};

/// The lease of a shared journal. A thread renews it, and it lapses if that stops for a `term`.
///
/// It only decides whose turn it is. The journal refuses a writer that has been replaced whatever
/// that believes, so a wrong clock can cost a turn but never a row.
class TimedLease {
 public:
  /// Waits for a holder that has gone silent to lapse. Throws kConflict if one shows that it is
  /// alive, and does not finish soon.
  TimedLease(const SwapStoreMaker& make_store, std::chrono::seconds term, const Logger& log,
             std::stop_token stop);
  TimedLease(const TimedLease&) = delete;
  TimedLease& operator=(const TimedLease&) = delete;
  /// Lets go, unless that would take more than a moment.
  ~TimedLease();

  /// Throws kConflict if another has taken the lease. It asks the server.
  void renew();

  /// The same, but it asks only if the lease may have lapsed, as after a pause.
  void confirm();

  /// Has confirm() throw `reason` from now on.
  void forfeit(const Error& reason);

 private:
  using Clock = std::chrono::steady_clock;

  void acquire(const Logger& log);
  void extend();
  bool try_to_claim(const std::string& version);
  void keep_renewing(const std::stop_token& over);

  std::chrono::seconds term_;
  std::stop_token stop_;
  /// Ends the requests of `store_`, which go on after the run's own stop.
  std::stop_source give_up_;
  std::unique_ptr<SwapStore> store_;
  std::string token_;
  std::string self_;

  /// Held during a renewal.
  std::mutex renewing_;
  std::string version_;
  std::atomic<Clock::time_point> safe_until_;

  std::mutex failure_mutex_;
  std::optional<Error> failure_;
  std::jthread renewer_;
};

}  // namespace skippr

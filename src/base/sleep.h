#pragma once

#include <algorithm>
#include <chrono>
#include <stop_token>

namespace skippr {

/// Returns early, and false, if `stop` is requested.
bool sleep_unless_stopped(std::chrono::nanoseconds time, const std::stop_token& stop);

/// The waits between tries of something that keeps failing: twice as long each time, up to a
/// minute.
class Backoff {
 public:
  std::chrono::milliseconds next() { return wait_ = std::clamp(wait_ * 2, kFirst, kLongest); }
  void reset() { wait_ = {}; }

 private:
  static constexpr std::chrono::milliseconds kFirst{500};
  static constexpr std::chrono::milliseconds kLongest{60'000};

  std::chrono::milliseconds wait_{};
};

}  // namespace skippr

#pragma once

#include <chrono>
#include <vector>

#include "base/cooperative_thread.h"
#include "base/sleep.h"
#include "engine/deliver/deliverer.h"

namespace skippr {

/// Delivers for a continuous run: by age or size, and beside the run, so that a slow sink never
/// holds up a commit. Tables that fail are tried again with backoff, and the others keep their
/// pace.
class DeliveryScheduler {
 public:
  /// The arguments must outlive it.
  DeliveryScheduler(Deliverer& deliverer, Wal& wal, const LoadSettings& settings)
      : deliverer_(deliverer), wal_(wal), settings_(settings) {}

  bool is_busy() const { return thread_.is_busy(); }

  /// Starts a round of deliveries if one is due, or lets the one under way record its progress.
  /// Returns the failures of a round that has ended, if it tried one that failed. No group may be
  /// open.
  std::vector<Error> poll(bool urgently);

  /// Waits for the round under way, and readies all that is left for a last one.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  bool is_due(bool urgently);

  Deliverer& deliverer_;
  Wal& wal_;
  const LoadSettings& settings_;
  Backoff backoff_;
  /// How many tables had failed after the last round.
  std::size_t failing_ = 0;
  /// The latest round includes them.
  bool is_retry_ = false;
  Clock::time_point next_round_;
  Clock::time_point next_retry_;
  Clock::time_point next_look_;
  CooperativeThread thread_;
};

}  // namespace skippr

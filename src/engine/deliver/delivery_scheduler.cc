#include "engine/deliver/delivery_scheduler.h"

#include <utility>

#include "io/spare_memory.h"
#include "wal/held_rows.h"

namespace skippr {
namespace {

/// Measuring the backlog walks through it, so not every commit does.
constexpr std::chrono::milliseconds kLookInterval{50};

}  // namespace

bool DeliveryScheduler::is_due(bool urgently) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookInterval;
  if (now >= next_round_ || (failing_ > 0 && now >= next_retry_)) return true;
  return deliverer_.backlog_bytes() >= (urgently ? 1 : settings_.commit_bytes);
}

std::vector<Error> DeliveryScheduler::poll(bool urgently) {
  if (is_busy()) {
    thread_.give_turn();
  } else if (is_due(urgently)) {
    is_retry_ = failing_ == 0 || Clock::now() >= next_retry_;
    if (deliverer_.can_take_held_rows(is_retry_)) seal_held_rows(wal_);
    next_round_ = Clock::now() + settings_.commit_interval;
    thread_.start([this] {
      deliverer_.deliver_on(thread_, is_retry_);
      thread_.aside(release_spare_memory);
    });
  } else {
    return {};
  }
  if (is_busy()) return {};

  std::vector<Error> failures = deliverer_.failures();
  const std::size_t were_failing = std::exchange(failing_, failures.size());
  if (!is_retry_) return failing_ > were_failing ? failures : std::vector<Error>();
  if (failing_ > 0) {
    next_retry_ = Clock::now() + backoff_.next();
  } else if (were_failing > 0) {
    backoff_.reset();
    next_round_ = Clock::now();
  }
  return failures;
}

void DeliveryScheduler::finish() {
  while (is_busy()) thread_.give_turn(/*wait=*/true);
  seal_held_rows(wal_);
}

}  // namespace skippr

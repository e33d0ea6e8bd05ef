#include "engine/stream/stopped_streams.h"

#include <ranges>
#include <utility>

namespace skippr {
namespace {

/// A try may be a copy of a large table.
constexpr std::chrono::minutes kRetryInterval{10};

}  // namespace

void StoppedStreams::report(const std::string& stream, const Error& cause) {
  if (std::exchange(causes_[stream], cause.message()) != cause.message()) run_.pass_on(cause);
}

bool StoppedStreams::handle(const StreamError& error) {
  const auto renewal = renewals_.find(error.stream());
  if (renewal != renewals_.end() && renewal->second == Renewal::kPossible) {
    run_.pipeline.runtime.log.info("{} is copied again: {}", error.stream(), error.message());
    renewal->second = Renewal::kDue;
    return true;
  }
  if (excluded_.empty()) first_exclusion_ = Clock::now();
  if (!excluded_.insert(error.stream()).second) return false;
  report(error.stream(), error);
  return true;
}

bool StoppedStreams::offer_renewal(const std::string& stream) {
  return renewals_.try_emplace(stream, Renewal::kPossible).first->second != Renewal::kPossible;
}

void StoppedStreams::begin_renewal(const std::string& stream) {
  if (renewals_.contains(stream)) renewals_[stream] = Renewal::kUnderWay;
}

void StoppedStreams::end_renewals() {
  for (Renewal& renewal : renewals_ | std::views::values) {
    if (renewal == Renewal::kUnderWay) renewal = Renewal::kPossible;
  }
}

bool StoppedStreams::is_retry_due() const {
  return run_.is_continuous() && !excluded_.empty() &&
         Clock::now() - first_exclusion_ >= kRetryInterval;
}

}  // namespace skippr

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "connector/intake.h"
#include "engine/writing_run.h"

namespace skippr {

/// The streams that a run goes on without. Each fails the run, once for each cause.
class StoppedStreams {
 public:
  /// `run` must outlive it.
  explicit StoppedStreams(WritingRun& run) : run_(run) {}

  /// For one that its source leaves out by itself.
  void report(const std::string& stream, const Error& cause);
  void resume(const std::string& stream) { causes_.erase(stream); }

  /// Has the next subscription renew the stream's table, if that may help, or else leave the stream
  /// out. False if it should have been left out already.
  bool handle(const StreamError& error);
  bool is_excluded(const std::string& stream) const { return excluded_.contains(stream); }

  /// Notes that the stream's source can copy its table again, and says whether it must.
  bool offer_renewal(const std::string& stream);
  /// An error between these two is one that renewing does not mend.
  void begin_renewal(const std::string& stream);
  void end_renewals();

  /// Whether it is time for a continuous sync to try the excluded ones again.
  bool is_retry_due() const;

 private:
  using Clock = std::chrono::steady_clock;

  enum class Renewal : std::uint8_t { kPossible, kDue, kUnderWay };

  WritingRun& run_;
  std::map<std::string, Renewal> renewals_;
  std::map<std::string, std::string> causes_;
  std::set<std::string> excluded_;
  Clock::time_point first_exclusion_;
};

}  // namespace skippr

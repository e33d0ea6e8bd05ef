#include "engine/stream/stream_run.h"

#include <chrono>

#include "base/stop.h"
#include "engine/stream/run_intake.h"

namespace skippr {
namespace {

using Clock = std::chrono::steady_clock;

class StreamRun {
 public:
  StreamRun(WritingRun& run, Committer& committer, const Refresh& refresh)
      : run_(run), committer_(committer), intake_(run, committer, refresh) {}

  /// Returns the source's error.
  std::optional<Error> run() {
    try {
      subscription_ = run_.pipeline.stream_source->subscribe(intake_, !run_.is_continuous());
      while (step()) {
      }
      return refusal_;
    } catch (const Error& error) {
      if (intake_.is_broken() || error.kind() == ErrorKind::kInterrupted) throw;
      if (!committer_.is_atomic()) {
        intake_.discard();
        intake_.commit();
      }
      return error;
    }
  }

 private:
  /// False at the end.
  bool step() {
    throw_if_stopped(run_.pipeline.runtime.stop);
    if (run_.must_end()) {
      if (committer_.is_atomic()) return false;
      intake_.discard();
      commit();
      return false;
    }
    if (!committer_.has_open_group()) {
      run_.tend();
      if (run_.is_short_of_space()) {
        commit();
        subscription_->hold_back();
        tell_progress();
        run_.rest(run_.patience());
        return true;
      }
    }
    const Flow flow = subscription_->pump(run_.patience());
    if (flow == Flow::kEnded) {
      refusal_ = intake_.close();
      if (!refusal_) subscription_->acknowledge();
    } else if (flow == Flow::kCaughtUp ||
               Clock::now() - last_commit_ >= run_.pipeline.settings.commit_interval) {
      commit();
    }
    tell_progress();
    return flow != Flow::kEnded;
  }

  void tell_progress() const {
    run_.hooks.on_progress(
        {.records = read_before_ + intake_.records(), .lag = subscription_->lag()});
  }

  void commit() {
    if (committer_.is_atomic()) return;
    intake_.commit();
    last_commit_ = Clock::now();
    subscription_->acknowledge();
  }

  WritingRun& run_;
  Committer& committer_;
  RunIntake intake_;
  std::unique_ptr<Subscription> subscription_;
  std::optional<Error> refusal_;
  std::int64_t read_before_ = run_.report.counts.read;
  Clock::time_point last_commit_ = Clock::now();
};

}  // namespace

std::optional<Error> load_stream(WritingRun& run, const Refresh& refresh) {
  std::optional<Error> failure;
  run.commit_from(
      {}, [&](Committer& committer) { failure = StreamRun(run, committer, refresh).run(); });
  return failure;
}

}  // namespace skippr

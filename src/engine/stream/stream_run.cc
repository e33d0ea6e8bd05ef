#include "engine/stream/stream_run.h"

#include <chrono>

#include "base/stop.h"
#include "engine/stream/run_intake.h"

namespace skippr {
namespace {

using Clock = std::chrono::steady_clock;

class StreamRun {
 public:
  StreamRun(WritingRun& run, Committer& committer, const Refresh& refresh, StoppedStreams& stopped)
      : run_(run),
        committer_(committer),
        stopped_(stopped),
        intake_(run, committer, refresh, stopped) {}

  /// Returns the source's error, unless that is a StreamError.
  std::optional<Error> run() {
    try {
      subscription_ = run_.pipeline.stream_source->subscribe(intake_, !run_.is_continuous());
      while (step()) {
      }
      return refusal_;
    } catch (const StreamError& error) {
      if (can_keep_settled(error)) keep_settled();
      throw;
    } catch (const Error& error) {
      if (!can_keep_settled(error)) throw;
      keep_settled();
      return error;
    }
  }

 private:
  bool can_keep_settled(const Error& error) const {
    return !intake_.is_broken() && error.kind() != ErrorKind::kInterrupted;
  }

  void keep_settled() {
    if (committer_.is_atomic()) return;
    intake_.discard();
    intake_.commit();
  }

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
      run_.poll();
      if (run_.is_short_of_space()) {
        commit();
        subscription_->hold_back();
        tell_progress();
        run_.rest(run_.poll_timeout());
        return true;
      }
    }
    const Flow flow = subscription_->pump(run_.poll_timeout());
    if (flow == Flow::kEnded) {
      refusal_ = intake_.close();
      if (!refusal_) subscription_->acknowledge();
    } else if (flow == Flow::kCaughtUp ||
               Clock::now() - last_commit_ >= run_.pipeline.settings.commit_interval) {
      commit();
    }
    tell_progress();
    return flow == Flow::kMore || (flow == Flow::kCaughtUp && !stopped_.is_retry_due());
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
  const StoppedStreams& stopped_;
  RunIntake intake_;
  std::unique_ptr<Subscription> subscription_;
  std::optional<Error> refusal_;
  std::int64_t read_before_ = run_.report.counts.read;
  Clock::time_point last_commit_ = Clock::now();
};

}  // namespace

std::optional<Error> load_stream(WritingRun& run, const Refresh& refresh) {
  for (StoppedStreams stopped(run);;) {
    try {
      std::optional<Error> failure;
      run.commit_from({}, [&](Committer& committer) {
        failure = StreamRun(run, committer, refresh, stopped).run();
      });
      return failure;
    } catch (const StreamError& error) {
      // To start over, a source may give up the place that the stream would have gone on from.
      if (refresh.covers(error.stream()) || !stopped.handle(error)) return error;
    }
  }
}

}  // namespace skippr

#include "engine/service.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include "base/sleep.h"
#include "engine/files/file_run.h"
#include "engine/run.h"
#include "engine/stream/stream_run.h"

namespace skippr {
namespace {

using Clock = std::chrono::steady_clock;

/// How long a run has to end by itself. Service managers commonly wait ten seconds.
constexpr std::chrono::seconds kGrace{5};
/// A source that worked for this long has recovered.
constexpr std::chrono::minutes kRecovery{1};

/// Between looks at the flag that disables the pipeline, or at another writer's lease.
std::chrono::milliseconds look_interval(const WalFolder& folder) {
  return std::chrono::milliseconds(folder.is_shared() ? 1000 : 200);
}

bool may_pass(const Error& error) {
  return error.kind() == ErrorKind::kRetryable || error.kind() == ErrorKind::kOutcomeUnknown;
}

/// One stretch of holding the lease. It is asked to end when the user stops the sync or disables
/// the pipeline, and is interrupted if it has not done so within the grace.
class Shift {
 public:
  explicit Shift(const std::stop_token& stop)
      : on_stop_(stop, [this] { end_.request_stop(); }), alarm_([this] {
          while (sleep_unless_stopped(std::chrono::hours(1), end())) {
          }
          if (sleep_unless_stopped(kGrace, interruption())) interruption_.request_stop();
        }) {}
  Shift(const Shift&) = delete;
  Shift& operator=(const Shift&) = delete;
  ~Shift() {
    end_.request_stop();
    interruption_.request_stop();
  }

  std::stop_token end() const { return end_.get_token(); }
  std::stop_token interruption() const { return interruption_.get_token(); }

  void watch(const WalFolder& folder) {
    watcher_ = std::jthread([this, folder] {
      while (sleep_unless_stopped(look_interval(folder), end())) {
        try {
          if (folder.is_disabled()) end_.request_stop();
        } catch (const Error&) {
          // The run itself tells of a store that stays down.
        }
      }
    });
  }

 private:
  std::stop_source end_;
  std::stop_source interruption_;
  std::stop_callback<std::function<void()>> on_stop_;
  /// Apart from the watcher, which a store that is down can hold up.
  std::jthread alarm_;
  std::jthread watcher_;
};

/// Loads what is new in a source of files, each time it is called.
class FilePoller {
 public:
  std::optional<Error> poll(WritingRun& run) {
    Source& source = *run.pipeline.source;
    std::vector<SourceFile> files;
    try {
      files = source.list(run.hooks.stop);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) throw;
      // The folder may yet appear, and a permission be granted.
      return Error(ErrorKind::kRetryable, error.message(), error.hint());
    }
    const auto is_same = [](const SourceFile& a, const SourceFile& b) {
      return a.key == b.key && a.version == b.version && !a.version.empty();
    };
    if (loaded_ && std::ranges::equal(files, *loaded_, is_same)) return std::nullopt;
    for (SourceFile& file : files) file.is_watched = true;
    loaded_ = files;
    load_files(run, std::move(files), Refresh());
    if (std::exchange(run.report.files_waiting, 0) > 0) loaded_.reset();
    for (const Error& failure : std::exchange(run.report.failures, {})) {
      if (may_pass(failure)) loaded_.reset();
      run.pass_on(failure);
    }
    return std::nullopt;
  }

 private:
  /// The last listing, unless loading it again might give another result.
  std::optional<std::vector<SourceFile>> loaded_;
};

void serve(WritingRun& run) {
  FilePoller files;
  Backoff backoff;
  run.check_idle_tables();
  run.poll();
  while (!run.must_end()) {
    if (run.pipeline.source && run.is_short_of_space()) {
      run.rest(run.poll_timeout());
      continue;
    }
    const Clock::time_point began = Clock::now();
    const auto failure = run.pipeline.source ? files.poll(run) : load_stream(run, Refresh());
    if (failure && !may_pass(*failure)) {
      // A source that another writer has read on looks as if it had lost records.
      run.wal.fence();
      throw Error(*failure);
    }
    if (!failure || Clock::now() - began > kRecovery) backoff.reset();
    if (failure) run.pass_on(*failure);
    run.rest(failure ? backoff.next()
                     : std::max<std::chrono::milliseconds>(run.pipeline.settings.poll_interval,
                                                           run.poll_timeout()));
  }
  run.account_for_records();
}

class Service {
 public:
  Service(const PipelineMaker& make, const RunHooks& hooks) : make_(make), hooks_(hooks) {}

  SyncReport run() {
    const Clock::time_point began = Clock::now();
    for (Backoff backoff; !hooks_.stop.stop_requested() && !total_.output_closed;) {
      const Clock::time_point shift_began = Clock::now();
      const std::optional<Error> failure = work_a_shift();
      if (!failure || Clock::now() - shift_began > kRecovery) backoff.reset();
      if (!failure) continue;
      pass_on(*failure);
      sleep_unless_stopped(backoff.next(), hooks_.stop);
    }
    total_.elapsed_ms =
        std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - began).count();
    return std::move(total_);
  }

 private:
  std::optional<Error> work_a_shift() {
    Shift shift(hooks_.stop);
    const std::unique_ptr<Pipeline> pipeline = make_(shift.interruption());
    RunHooks hooks = hooks_;
    hooks.stop = shift.end();
    hooks.on_progress = [this](Progress progress) {
      progress.records += total_.counts.read;
      progress.durable += total_.counts;
      if (hooks_.on_progress) hooks_.on_progress(progress);
    };
    std::optional<WritingRun> run;
    std::optional<Error> failure;
    try {
      if (!wait_for_turn(*pipeline)) return std::nullopt;
      shift.watch(pipeline->folder);
      run.emplace(*pipeline, hooks, WritingRun::Mode::kContinuous).complete([&] { serve(*run); });
    } catch (const Error& error) {
      failure = error;
    } catch (const std::system_error& error) {
      failure = Error(ErrorKind::kRetryable, error.what());
    }
    if (run) add_to_total(run->report);
    if (run && total_.failures.empty()) {
      if (const auto discards = run->unpermitted_discards()) total_.failures.push_back(*discards);
    }
    if (!failure || failure->kind() == ErrorKind::kInterrupted) return std::nullopt;
    if (may_pass(*failure)) return failure;
    // Where state is shared it becomes a standby. Elsewhere, whoever had the pipeline disabled may
    // still be altering it.
    const bool may_wait = pipeline->folder.is_shared() || (!run && was_disabled_);
    if (failure->kind() == ErrorKind::kConflict && may_wait) return failure;
    throw Error(*failure);
  }

  /// False if the sync is stopped first.
  bool wait_for_turn(const Pipeline& pipeline) {
    return wait_until_enabled(pipeline) && (!pipeline.folder.is_shared() || stand_by(pipeline));
  }

  bool stand_by(const Pipeline& pipeline) {
    JournalStore& store = pipeline.folder.journal_store();
    const auto holder = store.lease_holder();
    if (!holder) return true;
    pipeline.runtime.log.warn("{} is running in {}; standing by", pipeline.name, *holder);
    while (sleep_unless_stopped(look_interval(pipeline.folder), hooks_.stop)) {
      // The holder may have let go because the pipeline was disabled.
      if (!store.lease_holder()) return wait_until_enabled(pipeline);
    }
    return false;
  }

  bool wait_until_enabled(const Pipeline& pipeline) {
    if (!pipeline.folder.is_disabled()) return true;
    was_disabled_ = true;
    pipeline.runtime.log.warn("{0} is disabled, and waits for ENABLE PIPELINE {0}", pipeline.name);
    while (sleep_unless_stopped(look_interval(pipeline.folder), hooks_.stop)) {
      if (!pipeline.folder.is_disabled()) return true;
    }
    return false;
  }

  void add_to_total(const SyncReport& report) {
    total_.counts += report.counts;
    total_.changes += report.changes;
    for (const auto& [table, rows] : report.namespaces) total_.namespaces[table] += rows;
    total_.delivered += report.delivered;
    total_.rejected += report.rejected;
    total_.pending = report.pending;
    total_.output_closed = report.output_closed;
    total_.files += report.files;
    total_.bytes += report.bytes;
    for (const Error& failure : report.failures) pass_on(failure);
  }

  void pass_on(const Error& failure) const {
    if (hooks_.on_failure) hooks_.on_failure(failure);
  }

  const PipelineMaker& make_;
  const RunHooks& hooks_;
  SyncReport total_;
  bool was_disabled_ = false;
};

}  // namespace

SyncReport sync_continuously(const PipelineMaker& make, const RunHooks& hooks) {
  if (const auto pipeline = make(hooks.stop);
      pipeline->source && pipeline->source->is_read_once()) {
    return sync_once(*pipeline, hooks, Refresh());
  }
  return Service(make, hooks).run();
}

}  // namespace skippr

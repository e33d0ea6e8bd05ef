#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "engine/deliver/deliverer.h"
#include "engine/deliver/delivery_scheduler.h"
#include "engine/ingest/committer.h"
#include "io/thread_pool.h"
#include "wal/wal.h"

namespace skippr {

class Workers;

/// What all runs that add rows share: the lease, workers, delivery, and the report.
class WritingRun {
 public:
  enum class Mode : std::uint8_t {
    kOnce,        ///< Delivery follows each commit, and the hooks' stop interrupts.
    kWalOnly,     ///< The same with no data sink. Small commits may stay in the journal.
    kContinuous,  ///< Delivery waits until it is due, and that stop only asks the run to end.
  };

  /// The arguments must outlive the run.
  WritingRun(const Pipeline& run_pipeline, const RunHooks& run_hooks, Mode mode = Mode::kOnce);

  bool is_continuous() const { return scheduler_.has_value(); }
  bool must_end() const { return is_continuous() && hooks.stop.stop_requested(); }

  /// Has `given` read the files, and encode rows for the sinks. It must outlive the run.
  void distribute_over(Workers& given);

  /// See Deliverer::check_idle_tables().
  void check_idle_tables() { deliverer_.check_idle_tables(); }

  /// Lets `produce` fill a committer, and delivers after it. What it leaves uncommitted is dropped.
  void commit_from(Schemas schemas, const std::function<void(Committer&)>& produce);

  /// Has delivery follow the commits since the last call, unless `committer` has a group open. A
  /// producer calls it between its steps, so that a long run delivers and reclaims as it goes.
  void deliver_commits(const Committer& committer);

  /// In a continuous run, keeps delivery going and says what there is to say. No group may be open,
  /// and no reference into the WAL's state outlives the call.
  void poll();

  /// How long the caller may wait for anything before it polls the run again.
  std::chrono::milliseconds poll_timeout() const;

  /// A continuous run tells of a failure at once, and any other when it ends.
  void pass_on(const Error& failure);

  /// Whether a continuous run must take nothing in for want of room on the WAL's disk.
  bool is_short_of_space();

  /// Polls the run until `time` has passed or it must end.
  void rest(std::chrono::milliseconds time);

  /// Tells of the records that were set aside since the last call. Too many are a failure.
  void account_for_records();

  /// For records that are not committed yet, and will not be if too many of them are bad.
  std::optional<Error> refuse_excess(const Tally& tally) const;

  /// The failure that it is to have discarded records so far, if nothing permits that.
  std::optional<Error> unpermitted_discards() const;

  /// Does `work` and delivers what is left. It ends early, without a failure, if the reader of a
  /// sink that prints has gone.
  SyncReport complete(const std::function<void()>& work);

  const Pipeline& pipeline;
  /// The caller's, except that on_progress is always set, and fills in Progress::durable.
  const RunHooks hooks;
  Wal wal;
  /// The pipeline's, with what this run has learnt: its source's declarations, the tables that are
  /// too large to rewrite, and those that start afresh. Nothing may be decoding while they change.
  DecodeRules rules;
  ThreadPool pool;
  SyncReport report;
  /// See distribute_over().
  Workers* workers = nullptr;

 private:
  using Clock = std::chrono::steady_clock;

  RunHooks with_durable_counts(RunHooks given);
  void count_commit(Tally tally, const std::map<std::string, Schema>& before);
  void deliver_new_commits();
  void report_changes(const std::map<std::string, Schema>& before) const;
  void tell_of(const Tally& set_aside, std::string_view cause) const;
  /// The failure that it is to set aside so many records, if it is one.
  std::optional<Error> excess(std::int64_t set_aside) const;
  void account_for_rejected_rows();

  Mode mode_;
  Deliverer deliverer_;
  /// Only in a continuous run.
  std::optional<DeliveryScheduler> scheduler_;
  Progress progress_;
  Tally unaccounted_;
  bool has_new_commits_ = false;
  bool is_short_of_space_ = false;
  Clock::time_point began_ = Clock::now();
  Clock::time_point last_account_;
  Clock::time_point last_delivery_ = began_;
};

/// The rules that a run starts with. The journal decides once which tables may not widen, so that
/// the outcome does not hang on when commits fall.
DecodeRules starting_rules(const Pipeline& pipeline, const WalState& wal);

}  // namespace skippr

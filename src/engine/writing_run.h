#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

#include "engine/committer.h"
#include "engine/deliverer.h"
#include "io/thread_pool.h"
#include "wal/wal.h"

namespace skippr {

/// What all runs that add rows share: the lease, workers, delivery, and the report.
class WritingRun {
 public:
  /// The arguments must outlive the run.
  WritingRun(Pipeline& run_pipeline, const RunHooks& run_hooks);

  /// Lets `produce` fill a committer, and commits what it has settled if it returns true. Every
  /// commit is followed by delivery.
  void commit_from(Schemas schemas, const std::function<bool(Committer&)>& produce);

  /// Tells of the records that were set aside, and fails the run if there are too many.
  void account_for_deadletters();

  /// Does the run's `work`, and delivers what is left. A `Stdout` sink whose reader has gone ends
  /// either without an error.
  SyncReport complete(const std::function<void()>& work);

  Pipeline& pipeline;
  const RunHooks& hooks;
  Wal wal;
  ThreadPool pool;
  SyncReport report;

 private:
  void count(const Tally& tally);
  void tell_of(const Tally& set_aside, std::string_view cause) const;
  /// The failure that it is to set aside so many of `records`, if it is one.
  std::optional<Error> excess(std::int64_t set_aside, std::int64_t records) const;
  void account_for_rejected_rows();

  Deliverer deliverer_;
  Tally committed_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

/// Decides once, from the journal, which tables may not widen, so that the outcome does not hang
/// on when commits fall.
void note_tables_too_large(Pipeline& pipeline, const WalState& wal);

}  // namespace skippr

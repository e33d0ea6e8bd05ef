#include "engine/writing_run.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "base/sleep.h"
#include "base/text.h"
#include "engine/deliver/rejected_rows.h"
#include "engine/distributed/remote_encoding.h"
#include "engine/statements/alterer.h"
#include "schema/names.h"
#include "wal/held_rows.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

constexpr std::chrono::milliseconds kIdleTimeout{100};
/// With no sender waiting, only a delivery that falls due has to be noticed.
constexpr std::chrono::milliseconds kRestTimeout{500};
/// A delivery under way needs a turn for each table.
constexpr std::chrono::milliseconds kBusyTimeout{5};
/// A steady trickle of bad records is told of this often.
constexpr std::chrono::seconds kAccountInterval{10};

}  // namespace

DecodeRules starting_rules(const Pipeline& pipeline, const WalState& wal) {
  DecodeRules rules = pipeline.rules;
  if (!pipeline.sink || !pipeline.sink->traits().rewrites_to_widen) return rules;
  for (const auto& [name, table] : wal.tables) {
    if (table.bytes > pipeline.settings.max_rewrite_bytes) rules.too_large_to_rewrite.insert(name);
  }
  return rules;
}

WritingRun::WritingRun(const Pipeline& run_pipeline, const RunHooks& run_hooks, Mode mode)
    : pipeline(run_pipeline),
      hooks(with_durable_counts(run_hooks)),
      wal(pipeline.folder, hooks.stop,
          mode == Mode::kWalOnly ? Wal::Held::kKeep : Wal::Held::kSeal),
      pool(pipeline.settings.threads),
      mode_(mode),
      deliverer_(pipeline, rules, wal, pool, pipeline.runtime.stop) {
  settle_alteration(pipeline, wal, &pool);
  if (mode == Mode::kContinuous) scheduler_.emplace(deliverer_, wal, pipeline.settings);
  rules = starting_rules(pipeline, wal.state());
}

RunHooks WritingRun::with_durable_counts(RunHooks given) {
  given.on_progress = [this, tell = given.on_progress](const Progress& progress) {
    progress_ = progress;
    progress_.durable = report.counts;
    progress_.records = std::max(progress.records, report.counts.read);
    if (tell) tell(progress_);
  };
  return given;
}

void WritingRun::distribute_over(Workers& given) {
  workers = &given;
  deliverer_.encode_with(make_remote_encoder(*this));
}

void WritingRun::commit_from(Schemas schemas, const std::function<void(Committer&)>& produce) {
  {
    Committer committer(pipeline, rules, wal, pool, std::move(schemas),
                        std::bind_front(&WritingRun::count_commit, this));
    if (is_continuous() || (mode_ == Mode::kWalOnly && has_many_segments(wal.state()))) {
      committer.expect_trickle();
    }
    if (mode_ == Mode::kOnce && workers == nullptr) committer.split_large_commits();
    committer.deadletter_keys().apply(wal.positions(DeadletterKeys::kPrefix));
    produce(committer);
  }
  deliver_new_commits();
}

void WritingRun::deliver_commits(const Committer& committer) {
  if (!committer.has_open_group()) deliver_new_commits();
}

void WritingRun::report_changes(const std::map<std::string, Schema>& before) const {
  const Logger& log = pipeline.runtime.log;
  for (const auto& [name, old] : before) {
    const Schema& schema = wal.state().tables.at(name).schema;
    if (schema.version == old.version) continue;
    const std::string table = fmt::format("{}.{}", pipeline.name, name);
    const bool is_new = old.version == 0;
    if (is_new) log.info("{}: created with {}", table, counted(schema.root.leaf_count(), "column"));
    const auto changes = diff(old, schema, sql_table_name(pipeline.name, name));
    for (const SchemaChange& change : changes) {
      if (!change.advice.empty()) log.warn("{}: {}. {}", table, change.description, change.advice);
    }
    if (!is_new && !changes.empty() && hooks.on_schema_change)
      hooks.on_schema_change(name, changes);
  }
}

void WritingRun::count_commit(Tally tally, const std::map<std::string, Schema>& before) {
  pipeline.runtime.log.info("commit {}: {}", wal.state().last_commit,
                            counted(tally.counts.committed, "row"));
  report_changes(before);
  report.counts += tally.counts;
  RowChanges changes{
      .added = -tally.replaced, .replaced = tally.replaced, .removed = tally.removed};
  for (const auto& [table, rows] : tally.rows) {
    report.namespaces[table] += rows;
    (merge_key(wal.state().tables.at(table).schema) ? changes.merged : changes.added) += rows;
  }
  report.changes += changes;
  unaccounted_.append({.counts = tally.counts,
                       .cut_times = tally.cut_times,
                       .error_cells = tally.error_cells,
                       .examples = std::move(tally.examples)});
  has_new_commits_ = true;
  hooks.on_progress(Progress(progress_));
}

void WritingRun::deliver_new_commits() {
  if (!std::exchange(has_new_commits_, false)) return;
  if (!is_continuous()) {
    // Workers commit far more often than a sink should have to.
    if (workers != nullptr && Clock::now() - last_delivery_ < pipeline.settings.commit_interval) {
      return;
    }
    deliverer_.deliver();
    last_delivery_ = Clock::now();
  } else if (pipeline.source) {
    // A source of records comes up for air by itself, and has senders to answer first.
    poll();
    while (is_short_of_space() && !must_end()) rest(poll_timeout());
  }
}

void WritingRun::poll() {
  if (!is_continuous()) return;
  wal.confirm_lease();
  for (const Error& failure : scheduler_->poll(/*urgently=*/is_short_of_space_)) pass_on(failure);
  const bool has_news = unaccounted_.counts.read > 0 || deliverer_.has_rejected();
  if (has_news && Clock::now() - last_account_ >= kAccountInterval) {
    account_for_records();
    account_for_rejected_rows();
  }
}

std::chrono::milliseconds WritingRun::poll_timeout() const {
  return scheduler_ && scheduler_->is_busy() ? kBusyTimeout : kIdleTimeout;
}

void WritingRun::pass_on(const Error& failure) {
  if (!is_continuous()) {
    report.failures.push_back(failure);
  } else if (hooks.on_failure) {
    hooks.on_failure(failure);
  }
}

bool WritingRun::is_short_of_space() {
  const SegmentStore& segments = pipeline.folder.segments();
  if (!is_continuous() || segments.bucket()) return false;
  const std::uintmax_t free = std::filesystem::space(segments.location()).available;
  const bool was_short =
      std::exchange(is_short_of_space_, std::cmp_less(free, pipeline.settings.min_free_bytes));
  if (is_short_of_space_ && !was_short) {
    pass_on({ErrorKind::kRetryable,
             fmt::format("the WAL's disk has only {} free, so nothing is taken in for now",
                         human_bytes(free)),
             "Free some space, mend the sink if it is down, or lower min_free_bytes."});
  }
  return is_short_of_space_;
}

void WritingRun::rest(std::chrono::milliseconds time) {
  const Clock::time_point end = Clock::now() + time;
  do {
    poll();
    const auto timeout = scheduler_ && scheduler_->is_busy() ? kBusyTimeout : kRestTimeout;
    sleep_unless_stopped(std::min<Clock::duration>(end - Clock::now(), timeout), hooks.stop);
  } while (Clock::now() < end && !must_end());
}

void WritingRun::tell_of(const Tally& set_aside, std::string_view cause) const {
  const Logger& log = pipeline.runtime.log;
  log.warn("{}{} {}", counted(set_aside.counts.deadlettered, "record"), cause,
           pipeline.deadletter_sink ? "went to the deadletter sink:"
                                    : "discarded, since there is no deadletter_sink:");
  for (const std::string& example : set_aside.examples) log.warn("  {}", example);
}

std::optional<Error> WritingRun::excess(std::int64_t set_aside) const {
  const auto limit = pipeline.settings.max_deadletters;
  if (limit && set_aside > *limit) {
    return Error(ErrorKind::kSource,
                 fmt::format("{} rejected, more than max_deadletters ({})",
                             counted(set_aside, "record"), *limit),
                 "The other records were loaded. Mend the source, or raise max_deadletters.");
  }
  if (limit || pipeline.deadletter_sink || set_aside == 0) return std::nullopt;
  return Error(ErrorKind::kSource, fmt::format("discarded {}", counted(set_aside, "record")),
               "The other records were loaded. Add a deadletter_sink to keep such records from now "
               "on, or set "
               "max_deadletters to the number that may be lost. `sync --full-refresh` reads the "
               "source again.");
}

std::optional<Error> WritingRun::refuse_excess(const Tally& tally) const {
  if (!excess(tally.counts.deadlettered)) return std::nullopt;
  return Error(ErrorKind::kSource,
               fmt::format("nothing was written, since {} could not be loaded, such as {}",
                           counted(tally.counts.deadlettered, "record"), tally.examples.front()),
               pipeline.settings.max_deadletters
                   ? "Mend the records, or raise max_deadletters."
                   : "Mend the records, add a deadletter_sink to keep them, or set max_deadletters "
                     "to the number that may be lost.");
}

std::optional<Error> WritingRun::unpermitted_discards() const {
  if (pipeline.settings.max_deadletters) return std::nullopt;
  return excess(report.counts.deadlettered + (keeps_rejected_rows(pipeline) ? 0 : report.rejected));
}

void WritingRun::account_for_records() {
  last_account_ = Clock::now();
  const Tally tally = std::exchange(unaccounted_, {});
  if (tally.cut_times > 0) {
    pipeline.runtime.log.warn("digits below a microsecond were cut from {}",
                              counted(tally.cut_times, "time"));
  }
  if (tally.error_cells > 0) {
    pipeline.runtime.log.warn("loaded {} such as #N/A or #DIV/0! as null",
                              counted(tally.error_cells, "spreadsheet error"));
  }
  if (tally.counts.deadlettered == 0) return;
  tell_of(tally, "");
  if (const auto error = excess(tally.counts.deadlettered)) pass_on(*error);
}

void WritingRun::account_for_rejected_rows() {
  const Tally rejected = deliverer_.take_rejected();
  if (rejected.counts.deadlettered == 0) return;
  report.rejected += rejected.counts.deadlettered;
  if (!pipeline.deadletter_sink && keeps_rejected_rows(pipeline)) {
    return pass_on(kept_in_the_wal(rejected, pipeline));
  }
  tell_of(rejected, " rejected by the sink");
  const std::int64_t undecoded = report.counts.deadlettered;
  if (excess(undecoded)) return;  // That has been said.
  if (const auto error = excess(undecoded + report.rejected)) pass_on(*error);
}

SyncReport WritingRun::complete(const std::function<void()>& work) {
  try {
    work();
    if (scheduler_) scheduler_->finish();
    if (deliverer_.can_take_held_rows(/*failed_too=*/true)) seal_held_rows(wal);
    deliverer_.finish(report);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInterrupted || hooks.stop.stop_requested()) throw;
    report.output_closed = true;
    deliverer_.finish(report);
  }
  // Tasks that died, or were not needed, have left files.
  if (workers != nullptr) wal.remove_unlisted_files();
  account_for_rejected_rows();
  report.elapsed_ms = std::chrono::duration_cast<std::chrono::milliseconds>(
                          std::chrono::steady_clock::now() - began_)
                          .count();
  return report;
}

}  // namespace skippr

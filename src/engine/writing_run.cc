#include "engine/writing_run.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/alterer.h"

namespace skippr {

void note_tables_too_large(Pipeline& pipeline, const WalState& wal) {
  if (!pipeline.sink || !pipeline.sink->rewrites_to_widen()) return;
  for (const auto& [name, table] : wal.tables) {
    if (table.bytes > pipeline.settings.max_rewrite_bytes)
      pipeline.rules.too_large_to_rewrite.insert(name);
  }
}

WritingRun::WritingRun(Pipeline& run_pipeline, const RunHooks& run_hooks)
    : pipeline(run_pipeline),
      hooks(run_hooks),
      wal(pipeline.folder, *pipeline.runtime.disk, hooks.stop),
      pool(pipeline.settings.threads),
      deliverer_(pipeline, wal, pool, hooks.stop) {
  settle_alteration(pipeline, wal, &pool);
  note_tables_too_large(pipeline, wal.state());
}

void WritingRun::commit_from(Schemas schemas, const std::function<bool(Committer&)>& produce) {
  Committer committer(pipeline, wal, pool, std::move(schemas), hooks,
                      [&] { deliverer_.deliver(); });
  try {
    if (produce(committer)) committer.commit();
  } catch (const Error&) {
    count(committer.committed());
    throw;
  }
  count(committer.committed());
}

void WritingRun::count(const Tally& tally) {
  report.counts += tally.counts;
  committed_.append(tally);
  report.namespaces = committed_.rows;
  if (tally.cut_times > 0) {
    pipeline.runtime.log.warn("digits below a microsecond were cut from {}",
                              counted(tally.cut_times, "time"));
  }
}

void WritingRun::tell_of(const Tally& set_aside, std::string_view cause) const {
  const Logger& log = pipeline.runtime.log;
  log.warn("{}{} {}", counted(set_aside.counts.deadlettered, "record"), cause,
           pipeline.deadletter_sink ? "went to the deadletter sink:"
                                    : "discarded, since there is no deadletter_sink:");
  for (const std::string& example : set_aside.examples) log.warn("  {}", example);
}

std::optional<Error> WritingRun::excess(std::int64_t set_aside, std::int64_t records) const {
  const auto limit = pipeline.settings.max_deadletters;
  if (limit && set_aside > *limit) {
    return Error(ErrorKind::kSource,
                 fmt::format("{} rejected, more than max_deadletters ({})",
                             counted(set_aside, "record"), *limit),
                 "The other records were loaded. Mend the source, or raise max_deadletters.");
  }
  if (limit || pipeline.deadletter_sink || set_aside * 10 <= records) return std::nullopt;
  return Error(ErrorKind::kSource,
               fmt::format("discarded {} of {}, more than a tenth", with_commas(set_aside),
                           counted(records, "record")),
               "The other records were loaded. Add a deadletter_sink to keep such records, or set "
               "max_deadletters.");
}

void WritingRun::account_for_deadletters() {
  const RecordCounts& counts = committed_.counts;
  if (counts.deadlettered == 0) return;
  tell_of(committed_, "");
  if (auto error = excess(counts.deadlettered, counts.read)) report.failures.push_back(*error);
}

void WritingRun::account_for_rejected_rows() {
  if (report.rejected == 0) return;
  tell_of(deliverer_.rejected(), " rejected by the sink");
  const RecordCounts& counts = committed_.counts;
  if (excess(counts.deadlettered, counts.read)) return;
  // They may have been read by an earlier run.
  const std::int64_t set_aside = counts.deadlettered + report.rejected;
  if (auto error = excess(set_aside, std::max(counts.read, report.delivered + set_aside))) {
    report.failures.push_back(*error);
  }
}

SyncReport WritingRun::complete(const std::function<void()>& work) {
  try {
    work();
    deliverer_.finish(report);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInterrupted || hooks.stop.stop_requested()) throw;
    report.output_closed = true;
    deliverer_.finish(report);
  }
  account_for_rejected_rows();
  report.elapsed_ms = std::chrono::duration_cast<std::chrono::milliseconds>(
                          std::chrono::steady_clock::now() - began_)
                          .count();
  return std::move(report);
}

}  // namespace skippr

#include "engine/writing_run.h"

#include <fmt/format.h>

#include "base/text.h"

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
  note_tables_too_large(pipeline, wal.state());
}

void WritingRun::commit_from(Schemas schemas, const std::function<bool(Committer&)>& produce) {
  Committer committer(pipeline, wal, pool, std::move(schemas), hooks,
                      [&] { deliverer_.deliver(); });
  if (produce(committer)) committer.commit();
  const Tally& tally = committer.committed();
  report.counts += tally.counts;
  committed_.append(tally);
  report.namespaces = committed_.rows;
  if (tally.cut_times > 0) {
    pipeline.runtime.log.warn("digits below a microsecond were cut from {}",
                              counted(tally.cut_times, "time"));
  }
}

void WritingRun::account_for_deadletters() {
  const RecordCounts& counts = committed_.counts;
  if (counts.deadlettered == 0) return;
  const Logger& log = pipeline.runtime.log;
  const bool kept = pipeline.deadletter_sink != nullptr;
  log.warn("{} {}", counted(counts.deadlettered, "record"),
           kept ? "went to the deadletter sink:" : "discarded, since there is no deadletter_sink:");
  for (const std::string& example : committed_.examples) log.warn("  {}", example);

  if (const auto limit = pipeline.settings.max_deadletters; limit && counts.deadlettered > *limit) {
    report.failures.emplace_back(
        ErrorKind::kSource,
        fmt::format("{} rejected, more than max_deadletters ({})",
                    counted(counts.deadlettered, "record"), *limit),
        "The other records were loaded. Mend the source, or raise max_deadletters.");
  } else if (!limit && !kept && counts.deadlettered * 10 > counts.read) {
    report.failures.emplace_back(
        ErrorKind::kSource,
        fmt::format("discarded {} of {}, more than a tenth", with_commas(counts.deadlettered),
                    counted(counts.read, "record")),
        "The other records were loaded. Add a deadletter_sink to keep such records, or set "
        "max_deadletters.");
  }
}

SyncReport WritingRun::finish() {
  deliverer_.finish(report);
  report.elapsed_ms = std::chrono::duration_cast<std::chrono::milliseconds>(
                          std::chrono::steady_clock::now() - began_)
                          .count();
  return std::move(report);
}

}  // namespace skippr

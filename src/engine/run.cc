#include "engine/run.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/deliverer.h"
#include "engine/loader.h"
#include "engine/replayer.h"
#include "engine/starting_schemas.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using Clock = std::chrono::steady_clock;

/// Decided once, from the journal, so that the outcome does not hang on when commits fall.
void note_tables_too_large(Pipeline& pipeline, const WalState& wal) {
  if (!pipeline.sink || !pipeline.sink->rewrites_to_widen()) return;
  for (const auto& [name, table] : wal.tables) {
    if (table.bytes > pipeline.settings.max_rewrite_bytes)
      pipeline.rules.too_large_to_rewrite.insert(name);
  }
}

std::vector<SourceFile> list_files(const Pipeline& pipeline, const std::stop_token& stop) {
  std::vector<SourceFile> files = pipeline.source->list(stop);
  if (files.empty())
    pipeline.runtime.log.warn("the source of {} has no files to read", pipeline.name);
  return files;
}

/// Where everything lands in one table, that is the table that the pipeline's `columns` mean.
void extend_declarations(Pipeline& pipeline, std::span<const SourceFile> files,
                         const WalState& wal) {
  if (files.empty() || !pipeline.rules.transform.namespace_fields.empty()) return;
  const std::string& stream = files.front().stream;
  const bool alone =
      std::ranges::all_of(files, [&](const SourceFile& file) { return file.stream == stream; }) &&
      std::ranges::all_of(wal.tables, [&](const auto& table) {
        return table.first == stream || is_deadletter_table(table.first);
      });
  for (DeclaredColumn& column : pipeline.rules.every_table.declared) column.always |= alone;
}

void account_for_deadletters(const Pipeline& pipeline, const Tally& tally, SyncReport& report) {
  const RecordCounts& counts = tally.counts;
  if (counts.deadlettered == 0) return;
  const Logger& log = pipeline.runtime.log;
  const bool kept = pipeline.deadletter_sink != nullptr;
  log.warn("{} {}", counted(counts.deadlettered, "record"),
           kept ? "went to the deadletter sink:" : "discarded, since there is no deadletter_sink:");
  for (const std::string& example : tally.examples) log.warn("  {}", example);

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

/// What a sync and a replay share: a writer on the WAL, with delivery after every commit.
class WritingRun {
 public:
  WritingRun(Pipeline& pipeline, const RunHooks& hooks)
      : wal(pipeline.folder, *pipeline.runtime.disk, hooks.stop),
        pool(pipeline.settings.threads),
        pipeline_(pipeline),
        hooks_(hooks),
        deliverer_(pipeline, wal, pool, hooks.stop) {
    note_tables_too_large(pipeline, wal.state());
  }

  /// Lets `produce` fill a committer, and commits what it has settled.
  Tally commit_from(Schemas schemas, const std::function<void(Committer&)>& produce) {
    Committer committer(pipeline_, wal, pool, std::move(schemas), hooks_,
                        [&] { deliverer_.deliver(); });
    produce(committer);
    committer.commit();
    const Tally& tally = committer.committed();
    report.counts = tally.counts;
    report.namespaces = tally.rows;
    if (tally.cut_times > 0) {
      pipeline_.runtime.log.warn("digits below a microsecond were cut from {}",
                                 counted(tally.cut_times, "time"));
    }
    return tally;
  }

  SyncReport finish() {
    deliverer_.finish(report);
    report.elapsed_ms =
        std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - began_).count();
    return std::move(report);
  }

  Wal wal;
  ThreadPool pool;
  SyncReport report;

 private:
  const Pipeline& pipeline_;
  const RunHooks& hooks_;
  Deliverer deliverer_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace

std::vector<DiscoveredTable> discover(Pipeline& pipeline, const RunHooks& hooks) {
  std::vector<SourceFile> listed = list_files(pipeline, hooks.stop);
  Wal wal(pipeline.folder, *pipeline.runtime.disk, hooks.stop);
  note_tables_too_large(pipeline, wal.state());
  extend_declarations(pipeline, listed, wal.state());
  const SourcePositions ledger = wal.positions();
  const auto files = unread_files(std::move(listed), ledger);
  auto sampled = sample_streams(pipeline, wal.state(), files, ledger, /*preview=*/true, hooks.stop);

  CommitGroup group(wal, nullptr, 0);
  bool stores = false;
  for (const auto& [name, table] : sampled) {
    if (keeps_schema(wal.state(), name, pipeline.rules)) {
      const auto changes =
          diff(wal.state().tables.at(name).schema, table.schema, pipeline.name + '.' + name);
      if (!changes.empty() && hooks.on_schema_change) hooks.on_schema_change(name, changes);
    } else {
      group.write(name, table.schema, {});
      stores = true;
    }
  }
  if (stores) group.close({});

  std::vector<DiscoveredTable> tables;
  for (const auto& [name, table] : wal.state().tables) {
    if (is_deadletter_table(name)) continue;
    SampledTable& seen = sampled.try_emplace(name, table.schema).first->second;
    tables.push_back({name, std::move(seen.schema), std::move(seen.examples)});
  }
  return tables;
}

SyncReport sync_once(Pipeline& pipeline, const RunHooks& hooks) {
  WritingRun run(pipeline, hooks);
  std::vector<SourceFile> files;
  try {
    files = list_files(pipeline, hooks.stop);
  } catch (const Error& error) {
    // The WAL may hold the only copy of rows that the sink is still owed.
    if (error.kind() == ErrorKind::kInterrupted) throw;
    run.report.failures.push_back(error);
  }
  extend_declarations(pipeline, files, run.wal.state());
  const SourcePositions ledger = run.wal.positions();
  files = unread_files(std::move(files), ledger);

  Schemas schemas = stored_schemas(run.wal.state(), pipeline.rules);
  for (auto& [name, table] :
       sample_streams(pipeline, run.wal.state(), files, ledger, /*preview=*/false, hooks.stop)) {
    if (!schemas.contains(name)) check_namespace_count(schemas.size() + 1, pipeline.rules.limits);
    schemas[name] = std::make_shared<const Schema>(std::move(table.schema));
  }
  const Tally tally = run.commit_from(std::move(schemas), [&](Committer& committer) {
    Loader(pipeline, files, ledger, run.pool, committer, hooks).run(run.report);
  });
  account_for_deadletters(pipeline, tally, run.report);
  return run.finish();
}

SyncReport replay(Pipeline& pipeline, const RunHooks& hooks) {
  WritingRun run(pipeline, hooks);
  Tally left;
  run.commit_from(stored_schemas(run.wal.state(), pipeline.rules), [&](Committer& committer) {
    left = replay_deadletters(pipeline, run.wal, committer, hooks.stop);
  });
  run.report.counts += left.counts;
  if (left.counts.deadlettered > 0) {
    pipeline.runtime.log.warn("kept {} that still cannot be loaded:",
                              counted(left.counts.deadlettered, "deadletter"));
    for (const std::string& example : left.examples) pipeline.runtime.log.warn("  {}", example);
  }
  return run.finish();
}

}  // namespace skippr

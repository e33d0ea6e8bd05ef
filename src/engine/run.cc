#include "engine/run.h"

#include "base/text.h"
#include "engine/alterer.h"
#include "engine/feed.h"
#include "engine/file_run.h"
#include "engine/replayer.h"
#include "engine/starting_schemas.h"
#include "engine/writing_run.h"
#include "schema/names.h"
#include "wal/commit_group.h"
#include "wal/deadletter_table.h"

namespace skippr {
std::vector<DiscoveredTable> discover(Pipeline& pipeline, const RunHooks& hooks) {
  std::vector<SourceFile> listed = list_files(pipeline, hooks.stop);
  Wal wal(pipeline.folder, *pipeline.runtime.disk, hooks.stop);
  settle_alteration(pipeline, wal, nullptr);
  note_tables_too_large(pipeline, wal.state());
  extend_declarations(pipeline, listed, wal.state());
  const SourcePositions ledger = wal.positions();
  const auto files = unread_files(std::move(listed), ledger);
  auto sampled = sample_streams(pipeline, wal.state(), files, ledger, /*preview=*/true, hooks.stop);

  CommitGroup group(wal, nullptr, 0);
  bool stores = false;
  for (const auto& [name, table] : sampled) {
    if (keeps_schema(wal.state(), name, pipeline.rules)) {
      const auto changes = diff(wal.state().tables.at(name).schema, table.schema,
                                sql_table_name(pipeline.name, name));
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

SyncReport sync_once(Pipeline& pipeline, const RunHooks& hooks, Refresh refresh) {
  if (pipeline.folder.is_disabled()) {
    pipeline.runtime.log.warn(
        "{} is disabled, so nothing was loaded. To resume: ENABLE PIPELINE {}", pipeline.name,
        sql_identifier(pipeline.name));
    return {};
  }
  if (refresh == Refresh::kFull) pipeline.require(WritePolicy::kReplaceTable, "a full refresh");
  WritingRun run(pipeline, hooks);
  std::vector<SourceFile> files;
  try {
    files = list_files(pipeline, hooks.stop);
  } catch (const Error& error) {
    // The WAL may hold the only copy of rows that the sink is still owed.
    if (error.kind() == ErrorKind::kInterrupted) throw;
    run.report.failures.push_back(error);
  }
  return run.complete([&] {
    load_files(run, std::move(files), refresh);
    run.account_for_deadletters();
  });
}

SyncReport replay(Pipeline& pipeline, const RunHooks& hooks) {
  WritingRun run(pipeline, hooks);
  return run.complete([&] {
    Tally left;
    run.commit_from(stored_schemas(run.wal.state(), pipeline.rules), [&](Committer& committer) {
      left = replay_deadletters(pipeline, run.wal, committer, hooks.stop);
      return true;
    });
    run.report.counts += left.counts;
    if (left.counts.deadlettered > 0) {
      pipeline.runtime.log.warn("kept {} that still cannot be loaded:",
                                counted(left.counts.deadlettered, "deadletter"));
      for (const std::string& example : left.examples) pipeline.runtime.log.warn("  {}", example);
    }
  });
}

}  // namespace skippr

#include "engine/distributed/task.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"
#include "config/sections.h"
#include "config/structure.h"
#include "engine/distributed/messages.h"
#include "engine/distributed/remote_encoding.h"
#include "engine/distributed/survey.h"
#include "engine/files/loader.h"
#include "engine/guarded.h"
#include "engine/ingest/starting_schemas.h"
#include "engine/registry.h"
#include "wal/segment_name.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// Stands in for the WAL. All that is committed to it is meant for one commit of the real one.
class Draft final : public CommitTarget {
 public:
  Draft(const WalFolder& folder, const Task& task)
      : folder_(folder), state_(task.wal), place_(task.place) {}

  const WalFolder& folder() const override { return folder_; }
  const WalState& state() const override { return state_; }

  std::string name_segment(int /*place*/) override {
    return new_segment_name(state_.last_commit + 1, place_, segments_named_++);
  }

  void append(const Commit& commit) override {
    for (const auto& [table, schema] : commit.schemas) state_.tables[table].schema = schema;
    for (const Segment& segment : commit.segments) {
      state_.tables.at(segment.table).segments.push_back(segment);
    }
    for (const auto& [key, position] : commit.positions) positions[key] = position;
  }

  SourcePositions positions;

 private:
  const WalFolder& folder_;
  WalState state_;
  int place_;
  int segments_named_ = 0;
};

ResolvedPipeline resolve(const WorkerConfig& config) {
  const std::vector<ConnectorSpec> specs = connector_specs();
  const ConnectorSpec& spec = *std::ranges::find_if(specs, [&](const ConnectorSpec& known) {
    return known.role == ConnectorRole::kDataSource && known.plugin == config.source_plugin;
  });
  ResolvedPipeline resolved{.name = config.pipeline,
                            .folder = config.folder,
                            .skippr = Options::from_settled(skippr_options(), config.skippr),
                            .options = Options::from_settled(pipeline_options(), config.options)};
  resolved.data_source.emplace("", spec, Options::from_settled(block_options(spec), config.source));
  return resolved;
}

/// The rules of the driver's run.
DecodeRules rules_of(const WorkerConfig& config, const Pipeline& pipeline) {
  DecodeRules rules = pipeline.rules;
  rules.frozen_types = config.frozen_types;
  rules.too_large_to_rewrite = config.too_large_to_rewrite;
  rules.limits.max_sink_columns = config.max_sink_columns;
  for (DeclaredColumn& column : rules.every_table.declared) column.always |= config.has_one_table;
  return rules;
}

void require_shared_folder(const SegmentStore& segments) {
  if (segments.bucket() || is_present(segments.location())) return;
  throw Error(ErrorKind::kConfig, fmt::format("a worker cannot see {}", segments.location()),
              kSharedStorageHint);
}

void load(const Task& task, const Pipeline& pipeline, const DecodeRules& rules,
          TaskOutcome& outcome) {
  require_shared_folder(pipeline.folder.segments());
  Draft draft(pipeline.folder, task);
  ThreadPool pool(1);
  ForeignRows& rows = outcome.rows;
  Committer committer(pipeline, rules, draft, pool, task.schemas,
                      [&](Tally tally, const auto&) { rows.tally.append(std::move(tally)); });
  std::set<std::string> met;
  committer.on_table = [&](const std::string& table) { met.insert(table); };
  committer.deadletter_keys().apply(task.deadletter_keys);
  committer.expected_deadletters = task.expected_deadletters;

  SyncReport report;
  const RunHooks hooks{.stop = pipeline.runtime.stop};
  Loader loader(pipeline, task.files, task.positions, pool, committer, hooks,
                task.part ? &*task.part : nullptr);
  outcome.failed_files = loader.run(report);
  if (task.part) outcome.left_out = loader.left_out();
  committer.commit();

  for (const auto& [name, schema] : *committer.schemas()) {
    if (met.contains(name)) rows.schemas[name] = schema;
  }
  for (const auto& [name, table] : draft.state().tables) {
    if (!rows.schemas.contains(name) && table.segments.empty()) continue;
    const auto before = task.wal.tables.find(name);
    rows.tables[name] = {before == task.wal.tables.end() ? 0 : before->second.schema.version,
                         table.schema, table.segments};
  }
  // Under other schemas a file might not have failed.
  rows.needs_exact_base = committer.needs_exact_base() || !report.failures.empty();
  outcome.positions = std::move(draft.positions);
  outcome.failures = std::move(report.failures);
  outcome.files = report.files;
  outcome.bytes = report.bytes;
}

TaskOutcome perform(const Task& task, const std::stop_token& stop) {
  TaskOutcome outcome;
  std::mutex mutex;
  const Logger log(LogLevel::kWarning, [&](LogLevel, std::string_view text) {
    const std::scoped_lock lock(mutex);
    outcome.warnings.emplace_back(text);
  });
  const Pipeline pipeline(resolve(task.config), {.log = log, .stop = stop},
                          task.config.keeps_deadletters);
  const DecodeRules rules = rules_of(task.config, pipeline);
  switch (task.kind) {
    case TaskKind::kSample:
      outcome.rows.schemas =
          sample_schemas(pipeline, rules, task.wal, task.files, task.positions, stop);
      break;
    case TaskKind::kSurvey:
      outcome.parts = survey(pipeline, task.files.front(), task.positions, task.part_bytes);
      break;
    case TaskKind::kLoad: load(task, pipeline, rules, outcome); break;
    case TaskKind::kEncode:
      require_shared_folder(pipeline.folder.segments());
      outcome.encoded = recode(task, pipeline);
      break;
  }
  return outcome;
}

}  // namespace

std::string run_task(std::string_view task, const std::stop_token& stop) {
  try {
    return encode(guarded([&] { return perform(decode_task(task), stop); }));
  } catch (const Error& error) {
    throw_if_stopped(stop);
    return encode(TaskOutcome{.error = error});
  }
}

}  // namespace skippr

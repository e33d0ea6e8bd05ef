#include "engine/inspect/status.h"

#include <algorithm>
#include <ranges>

#include "base/time.h"
#include "engine/state_folder.h"
#include "wal/deadletter_table.h"
#include "wal/journal_store.h"

namespace skippr {
namespace {

SinkBacklog backlog_of(const WalState& wal, const Options& pipeline) {
  const std::int64_t now = now_millis();
  SinkBacklog backlog;
  const auto add = [&](const auto& part, std::int64_t bytes) {
    if (!pipeline.has(is_deadletter_table(part.table) ? "deadletter_sink" : "data_sink")) return;
    backlog.rows += part.rows;
    backlog.bytes += bytes;
    backlog.age_ms = std::max(backlog.age_ms, now - part.committed_at_ms);
  };
  for (const auto& [name, table] : wal.tables) {
    for (const Segment& segment : table.live_segments_after(table.delivered_through)) {
      add(segment, segment.bytes);
    }
  }
  for (const HeldRows& held : wal.held) add(held, std::ssize(held.bytes));
  return backlog;
}

}  // namespace

const RunRecord* PipelineStatus::current_run() const {
  for (const RunRecord& run : runs | std::views::reverse) {
    if (run.outcome == RunOutcome::kRunning) return &run;
  }
  return nullptr;
}

std::optional<RunError> PipelineStatus::last_error() const {
  std::optional<RunError> last;
  for (const RunRecord& run : runs) {
    if (run.last_error && (!last || run.last_error->at_ms > last->at_ms)) last = run.last_error;
  }
  return last;
}

PipelineStatus read_status(const Config& config, const std::string& pipeline,
                           const std::stop_token& stop) {
  const ResolvedPipeline resolved = config.resolve(pipeline, {});
  const WalFolder folder = state_folder(resolved, {.stop = stop});
  const WalState wal = folder.read_state();

  PipelineStatus status;
  status.name = pipeline;
  status.is_disabled = folder.is_disabled();
  status.has_sink = resolved.options.has("data_sink");
  status.commits = wal.last_commit;
  for (const auto& [name, table] : wal.tables) status.committed_rows[name] = table.rows;
  status.backlog = backlog_of(wal, resolved.options);
  status.runs = recent_runs(folder);
  if (folder.is_shared()) status.lease_holder = folder.journal_store().lease_holder();
  return status;
}

}  // namespace skippr

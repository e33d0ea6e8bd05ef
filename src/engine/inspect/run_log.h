// What each run writes down about itself, for anyone to read without the lease.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "engine/report.h"
#include "wal/wal_folder.h"

namespace skippr {

enum class RunOutcome : std::uint8_t { kRunning, kSucceeded, kFailed, kInterrupted, kKilled };

std::string_view name_of(RunOutcome outcome);

struct RunError {
  std::int64_t at_ms = 0;
  std::string message;
  std::string hint;
};

struct RunRecord {
  /// As the user knows it: "sync --once", "write".
  std::string command;
  std::int64_t pid = 0;
  std::int64_t started_at_ms = 0;
  std::optional<std::int64_t> ended_at_ms;
  RunOutcome outcome = RunOutcome::kRunning;
  /// The lag is there only while it runs.
  Progress progress;
  /// Whether `progress.durable` is known. Earlier releases noted it only at a run's end.
  bool has_counts = true;
  /// These two are known once it has ended, unless by an exception.
  std::optional<std::int64_t> delivered;
  std::int64_t rejected = 0;
  /// Those that it went on after are included.
  std::int64_t errors = 0;
  std::optional<RunError> last_error;
};

/// As docs/format.md has it.
std::string to_json(const RunRecord& run);

using RecordedRun = std::function<SyncReport(const RunHooks&)>;

/// Calls `run`, and keeps a record of it once `folder` exists. That never fails or holds up the
/// run.
SyncReport run_recorded(const WalFolder& folder, std::string command, const Logger& log,
                        const RunHooks& hooks, const RecordedRun& run);

/// The last few runs and any that is still going, newest first.
std::vector<RunRecord> recent_runs(const WalFolder& folder);

}  // namespace skippr

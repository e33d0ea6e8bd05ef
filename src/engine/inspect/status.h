#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "config/config.h"
#include "engine/inspect/run_log.h"

namespace skippr {

/// Committed rows that a sink is still owed.
struct SinkBacklog {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  /// Since the oldest of them was committed.
  std::int64_t age_ms = 0;
};

struct PipelineStatus {
  std::string name;
  bool is_disabled = false;
  bool has_sink = false;
  std::int64_t commits = 0;
  /// By table, since it was last replaced.
  std::map<std::string, std::int64_t> committed_rows;
  SinkBacklog backlog;
  /// Only for a shared journal, whose writer may be on another host.
  std::optional<std::string> lease_holder;
  /// Those of this host, newest first.
  std::vector<RunRecord> runs;

  /// The oldest run that is still going; any later one is waiting for its lease. May be null.
  const RunRecord* current_run() const;

  /// The latest of all those runs' errors.
  std::optional<RunError> last_error() const;
};

/// Reads the state folder only: it needs no lease and no connector's secrets, and changes nothing.
PipelineStatus read_status(const Config& config, const std::string& pipeline,
                           const std::stop_token& stop = {});

}  // namespace skippr

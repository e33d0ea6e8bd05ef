#pragma once

// What a run tells its caller, while it goes and when it ends.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "connector/stream_source.h"
#include "schema/changes.h"
#include "schema/tree.h"
#include "wal/journal.h"

namespace skippr {

struct Progress {
  /// Of the files that this run has to read, as they are stored.
  std::int64_t bytes_done = 0;
  std::int64_t bytes_total = 0;
  std::int64_t records = 0;
  /// What this run has made durable so far.
  RecordCounts durable;
  /// If the source can tell.
  std::optional<Lag> lag;
};

/// The callbacks are optional, and are called on the thread that started the run.
struct RunHooks {
  /// Makes the run throw kInterrupted promptly. Whatever it had not committed is read next time.
  std::stop_token stop;
  std::function<void(const Progress&)> on_progress;
  /// Called for each failure that a continuous sync goes on after.
  std::function<void(const Error&)> on_failure;
  /// Called once the changes are durable.
  std::function<void(const std::string& table, const std::vector<SchemaChange>&)> on_schema_change;
};

/// A full refresh reads all of the source again, under fresh schemas, and replaces each table.
struct Refresh {
  bool is_full = false;
  /// If there are any, only these.
  std::vector<std::string> tables;
  /// It may drop rows that the source cannot give again.
  bool force = false;

  bool covers(const std::string& table) const {
    return is_full && (tables.empty() || std::ranges::contains(tables, table));
  }
};

/// What committed rows did to their tables. The first three add up to all of them.
struct RowChanges {
  std::int64_t added = 0;
  /// Took the place of as many earlier rows, in a replacement.
  std::int64_t replaced = 0;
  /// Went to a table that merges by key, where each adds a row or replaces one.
  std::int64_t merged = 0;
  /// Earlier rows that a replacement took out, beyond those.
  std::int64_t removed = 0;

  RowChanges& operator+=(const RowChanges& other) {
    added += other.added;
    replaced += other.replaced;
    merged += other.merged;
    removed += other.removed;
    return *this;
  }
};

struct SyncReport {
  RecordCounts counts;
  RowChanges changes;
  /// Rows committed by this run.
  std::map<std::string, std::int64_t> namespaces;
  /// Rows that reached the sink in this run, that it could not hold, and that still wait for it.
  std::int64_t delivered = 0;
  std::int64_t rejected = 0;
  std::int64_t pending = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  /// Files that are being written, and have more to give once they have been left alone.
  std::int64_t files_waiting = 0;
  std::int64_t elapsed_ms = 0;
  /// The run ended early, because whoever read a `Stdout` sink has gone.
  bool output_closed = false;
  /// What failed the run without stopping it: a damaged file, a sink that is down.
  std::vector<Error> failures;

  /// Throws the failures, if there are any, as one Error.
  void throw_if_failed() const;
};

struct DiscoveredTable {
  std::string name;
  Schema schema;
  Examples examples;
};

struct Discovery {
  std::vector<DiscoveredTable> tables;
  /// One for each file that a sync would refuse. The tables have nothing of those.
  std::vector<Error> failures;
};

/// Throws them, if there are any, as one Error.
void throw_failures(const std::vector<Error>& failures);

}  // namespace skippr

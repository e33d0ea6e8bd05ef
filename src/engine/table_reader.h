#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "connector/table_export.h"
#include "engine/pipeline.h"
#include "sql/database.h"
#include "sql/snapshot.h"

namespace skippr {

/// Gives SQL all the committed rows of a pipeline's tables, wherever they are. It has a sink of its
/// own, since the pipeline's may be delivering on another thread.
class TableReader {
 public:
  /// `pipeline` must outlive the reader, and the reader its snapshots.
  explicit TableReader(const Pipeline& pipeline);

  /// False if rows that have reached this kind of sink cannot be read back.
  bool can_read() const;

  /// Only if it can read. The snapshot has no table if the journal has none of that name. From a
  /// warehouse it copies the slice into a temporary file; there a `json` value comes back in the
  /// warehouse's own spelling, and a map in its order.
  sql::Snapshot snapshot(const std::string& table, const TableSlice& slice = {});

 private:
  const Pipeline& pipeline_;
  std::unique_ptr<Sink> sink_;
};

/// What a query that the engine makes for itself may use.
sql::DatabaseOptions sql_limits(const ResolvedPipeline& pipeline);

/// The one number that `select` gives over `snapshots`.
std::int64_t query_count(std::vector<sql::Snapshot> snapshots, const std::string& select,
                         const ResolvedPipeline& pipeline, const std::stop_token& stop);

}  // namespace skippr

#include "engine/table_reader.h"

#include <algorithm>
#include <utility>

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "sql/result.h"

namespace skippr {

TableReader::TableReader(const Pipeline& pipeline)
    : pipeline_(pipeline),
      sink_(make_sink(pipeline.resolved.data_sink, pipeline.resolved, pipeline.runtime)) {}

bool TableReader::can_read() const {
  return !sink_ || dynamic_cast<TableExporter*>(sink_.get()) != nullptr ||
         sink_->landed(pipeline_.name);
}

sql::Snapshot TableReader::snapshot(const std::string& table, const TableSlice& slice) {
  const auto only_this = [&](std::vector<std::string> tables) {
    std::erase_if(tables, [&](const std::string& name) { return name != table; });
    return tables;
  };
  return sql::take_snapshot(pipeline_.name, pipeline_.folder, sink_.get(), only_this,
                            pipeline_.runtime.log, &slice);
}

sql::DatabaseOptions sql_limits(const ResolvedPipeline& pipeline) {
  // A merge holds the backlog's keys in memory, and DuckDB cannot work in less than this.
  constexpr std::uint64_t kLeastMemory = 256 << 20;
  return {.memory_limit = std::max(pipeline.skippr.bytes("memory_limit"), kLeastMemory)};
}

std::int64_t query_count(std::vector<sql::Snapshot> snapshots, const std::string& select,
                         const ResolvedPipeline& pipeline, const std::stop_token& stop) {
  sql::Result result(std::move(snapshots), select, sql_limits(pipeline), stop);
  return static_cast<const arrow::Int64Array&>(*result.next()->column(0)).Value(0);
}

}  // namespace skippr

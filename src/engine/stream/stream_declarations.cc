#include "engine/stream/stream_declarations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/decode_rules.h"
#include "sql/result.h"

namespace skippr {

StreamTreatment declare_stream(Pipeline& pipeline, const std::string& stream,
                               const StreamShape& shape) {
  const auto supports = [&](WritePolicy policy) {
    return !pipeline.sink || pipeline.sink->supports(policy);
  };
  TableRules rules =
      stream_rules(pipeline.resolved, stream, shape, supports(WritePolicy::kMergeByKey));
  pipeline.require(rules.policy, stream);
  if (!pipeline.rules.transform.namespace_fields.empty() &&
      (rules.policy != pipeline.rules.every_table.policy || shape.has_mutations)) {
    pipeline.resolved.options.reject(
        "transform.namespace_fields",
        fmt::format("the source keeps {} as one table, which these fields would split", stream),
        "Remove them, and select from the table by those columns instead.");
  }
  StreamTreatment treatment{.policy = rules.policy,
                            .can_replace = supports(WritePolicy::kReplaceTable)};
  for (const Path& path : rules.primary_key) {
    treatment.primary_key.push_back(dotted(path));
  }
  pipeline.rules.tables[stream] = std::move(rules);
  return treatment;
}

void keep_stored_keys(Pipeline& pipeline, const WalState& wal) {
  for (const auto& [name, table] : wal.tables) {
    if (!merge_key(table.schema)) continue;
    StreamShape shape{.policy = WritePolicy::kMergeByKey};
    for (const Field& column : table.schema.root.children) {
      if (column.merge_part == MergePart::kKey) shape.primary_key.push_back(column.name);
      shape.has_mutations |= column.merge_part == MergePart::kMutation;
    }
    declare_stream(pipeline, name, shape);
  }
}

std::optional<std::vector<Rows>> query_own_tables(const Pipeline& pipeline,
                                                  const std::string& sql) {
  // The pipeline's own may be delivering on another thread.
  const auto sink = make_sink(pipeline.resolved.data_sink, pipeline.resolved, pipeline.runtime);
  if (sink && !sink->landed(pipeline.name)) return std::nullopt;
  if (sql.empty()) return std::vector<Rows>();
  const auto named = [&](std::vector<std::string> tables) {
    std::erase_if(tables, [&](const std::string& table) { return !sql::mentions(sql, table); });
    return tables;
  };
  std::vector<sql::Snapshot> snapshots;
  snapshots.push_back(
      sql::take_snapshot(pipeline.name, pipeline.folder, sink.get(), named, pipeline.runtime.log));
  sql::Result result(std::move(snapshots), sql, {.threads = pipeline.settings.threads},
                     pipeline.runtime.stop);
  std::vector<Rows> rows;
  while (Rows batch = result.next()) rows.push_back(std::move(batch));
  return rows;
}

}  // namespace skippr

#include "engine/inspect/compare/mirror_table.h"

#include <algorithm>
#include <future>
#include <ranges>
#include <utility>

#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "schema/names.h"
#include "sql/result.h"

namespace skippr {
namespace {

/// DuckDB cannot scan in less. It takes only what it needs.
constexpr std::int64_t kLeastMemory = 128 << 20;

constexpr const char* kSinceTruncate = R"(
  WITH changes AS NOT MATERIALIZED (
    FROM {table} WHERE {order} > (SELECT coalesce(max({order}), '') FROM {table}
                                  WHERE {kind} = 'truncate')))";

constexpr const char* kLastOfEachKey = R"(
  FROM changes SEMI JOIN (SELECT {keys}, max({order}) AS {order} FROM changes GROUP BY ALL)
       USING ({keys}, {order})
  WHERE {kind} <> 'delete')";

constexpr const char* kNotDeleted = R"(
  SELECT {columns} FROM changes WHERE {kind} <> 'delete'
  EXCEPT ALL SELECT {columns} FROM changes WHERE {kind} = 'delete')";

}  // namespace

MirrorTable::MirrorTable(const Pipeline& pipeline, TableReader& reader, const std::string& name)
    : pipeline_(pipeline), snapshot_(reader.snapshot(name)) {
  if (!snapshot_.tables.empty()) return;
  throw Error(ErrorKind::kRetryable, "the pipeline was dropped meanwhile", "Run a sync.");
}

bool MirrorTable::is_change_log() const {
  return !pipeline_.source && skippr::is_change_log(view().schema);
}

std::string MirrorTable::select(const RowHasher& hasher) const {
  const std::string table =
      fmt::format("memory.{}.{}", quote_identifier(pipeline_.name), quote_identifier(view().name));
  if (!is_change_log()) return "FROM " + table;
  std::vector<std::string> keys;
  std::vector<std::string> columns;
  for (const Field& column : view().schema.root.children) {
    if (hasher.compares(column.name)) columns.push_back(quote_identifier(column.name));
    if (std::ranges::contains(hasher.key(), Path{column.name})) keys.push_back(columns.back());
  }
  return fmt::format(
      fmt::runtime(std::string(kSinceTruncate) + (keys.empty() ? kNotDeleted : kLastOfEachKey)),
      fmt::arg("table", table), fmt::arg("order", change_column::kOrder),
      fmt::arg("kind", change_column::kMutation),
      fmt::arg("keys", fmt::to_string(fmt::join(keys, ", "))),
      fmt::arg("columns", fmt::to_string(fmt::join(columns, ", "))));
}

void MirrorTable::read(const RowHasher& hasher, const std::stop_token& stop, const Visit& visit,
                       const KeyHashes* only) const {
  // The pins and the held rows stay with the original.
  std::vector<sql::Snapshot> borrowed(1);
  borrowed.front().pipeline = snapshot_.pipeline;
  borrowed.front().tables = snapshot_.tables;
  const std::uint64_t memory = std::max(pipeline_.settings.memory_limit / 2, kLeastMemory);
  // The source is read meanwhile, and that takes longer.
  sql::Result result(std::move(borrowed), select(hasher), {.threads = 1, .memory_limit = memory},
                     stop);
  while (Rows rows = result.next()) {
    if (only != nullptr) rows = hasher.rows_with_keys(rows, *only);
    if (rows->num_rows() > 0) visit({rows, hasher.digest(*rows)});
  }
}

void require_readable_sink(const Pipeline& pipeline, const TableReader& reader) {
  if (reader.can_read()) return;
  throw Error(ErrorKind::kConfig,
              fmt::format("Skippr cannot read rows back from a {} sink",
                          pipeline.resolved.data_sink->spec.plugin),
              "Leave out --source, to check its counts alone.");
}

bool respells_json(const Pipeline& pipeline) {
  if (!pipeline.sink) return false;
  const std::optional<Landed> landed = pipeline.sink->landed(pipeline.name);
  return !landed;
}

std::vector<Path> merge_key_paths(const Schema& schema) {
  return {std::from_range, key_parts(schema.root) | std::views::transform(&KeyPart::path)};
}

void read_both(const std::stop_token& stop, const std::function<void()>& source,
               const std::function<void(const std::stop_token&)>& mirror) {
  std::stop_source either;
  const std::stop_callback pass_on(stop, [&] { either.request_stop(); });
  std::future<void> reading = std::async(std::launch::async, mirror, either.get_token());
  try {
    source();
  } catch (...) {
    either.request_stop();
    throw;
  }
  reading.get();
}

}  // namespace skippr

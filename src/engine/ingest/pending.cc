#include "engine/ingest/pending.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>

#include "base/text.h"
#include "decode/rules.h"
#include "io/arrow_status.h"
#include "schema/arrow_schema.h"
#include "schema/file_id.h"
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

/// What an array costs besides its buffers. It is most of the memory when files are tiny.
constexpr std::int64_t kArrayOverheadBytes = 700;

Rows with_constant(const Rows& batch, std::string_view name, const arrow::Scalar& value) {
  const auto column = check(arrow::MakeArrayFromScalar(value, batch->num_rows()), "allocate");
  return check(batch->AddColumn(batch->num_columns(), std::string(name), column), "add a column");
}

Rows with_metadata(Rows batch, std::int64_t loaded_at, std::int64_t commit,
                   const std::string& uri) {
  batch = with_constant(batch, metadata_column::kLoadedAt,
                        arrow::TimestampScalar(loaded_at, arrow_type({Kind::kTimestampTz})));
  batch = with_constant(batch, metadata_column::kCommit, arrow::Int64Scalar(commit));
  return with_constant(batch, metadata_column::kSourceUri,
                       arrow::StringScalar(escape_invalid_utf8(uri)));
}

}  // namespace

void PendingRows::add(const std::string& table, std::shared_ptr<const Schema> schema,
                      std::vector<Rows> batches, const SourceFile& file) {
  Table& pending = tables_[table];
  const auto leaves = static_cast<std::int64_t>(schema->root.leaf_count());
  const bool has_uri_column = schema->root.child(metadata_column::kSourceUri) != nullptr;
  const bool has_id_column = file_id_column(*schema) != nullptr;
  for (Rows& batch : batches) {
    bytes_ += arrow::util::TotalBufferSize(*batch) + (leaves * kArrayOverheadBytes);
    if (has_uri_column) bytes_ += batch->num_rows() * std::ssize(file.uri);
    if (has_id_column) bytes_ += batch->num_rows() * std::int64_t{sizeof(file.id)};
    pending.batches.push_back(std::move(batch));
    pending.source_uris.push_back(file.uri);
    pending.file_ids.push_back(file.id);
  }
  pending.schema = std::move(schema);
}

std::int64_t PendingRows::count_cells(std::span<const HeldRows> held) const {
  std::int64_t cells = 0;
  for (const auto& [name, table] : tables_) {
    std::int64_t rows = 0;
    for (const Rows& batch : table.batches) rows += batch->num_rows();
    for (const HeldRows& earlier : held) rows += earlier.table == name ? earlier.rows : 0;
    cells += rows * static_cast<std::int64_t>(table.schema->root.leaf_count());
  }
  return cells;
}

void PendingRows::start_over(const std::string& table, std::shared_ptr<const Schema> schema) {
  tables_[table] = {.schema = std::move(schema)};
}

std::span<const Rows> PendingRows::of(const std::string& table) const {
  const auto found = tables_.find(table);
  return found == tables_.end() ? std::span<const Rows>() : found->second.batches;
}

void PendingRows::append(PendingRows later) {
  for (auto& [name, table] : later.tables_) {
    Table& pending = tables_[name];
    pending.schema = std::move(table.schema);
    std::ranges::move(table.batches, std::back_inserter(pending.batches));
    std::ranges::move(table.source_uris, std::back_inserter(pending.source_uris));
    pending.file_ids.append_range(table.file_ids);
  }
  bytes_ += later.bytes_;
}

void PendingRows::write_to(CommitGroup& group, std::optional<std::int64_t> loaded_at) && {
  while (!tables_.empty()) {
    const auto entry = tables_.extract(tables_.begin());
    Table& table = entry.mapped();
    if (loaded_at && !is_deadletter_table(entry.key())) {
      for (std::size_t index = 0; index < table.batches.size(); ++index) {
        table.batches[index] = with_metadata(table.batches[index], *loaded_at, group.number(),
                                             table.source_uris[index]);
      }
    }
    if (file_id_column(*table.schema) != nullptr) {
      for (auto&& [batch, id] : std::views::zip(table.batches, table.file_ids)) {
        if (id > kNoFile) batch = with_constant(batch, kFileIdColumn, arrow::Int64Scalar(id));
      }
    }
    group.write(entry.key(), *table.schema, table.batches);
  }
}

std::int64_t size_of(const Chunk& chunk) {
  const Rows* typed = std::get_if<Rows>(&chunk.content);
  return typed != nullptr ? arrow::util::TotalBufferSize(**typed) : std::ssize(chunk.text);
}

void Tally::append(Tally later) {
  counts += later.counts;
  for (const auto& [table, count] : later.rows) rows[table] += count;
  cut_times += later.cut_times;
  error_cells += later.error_cells;
  replaced += later.replaced;
  removed += later.removed;
  for (const auto& [origin, count] : later.rows_by_origin) rows_by_origin[origin] += count;
  for (const auto& [origin, count] : later.deadletters_by_origin)
    deadletters_by_origin[origin] += count;
  recurring.merge(later.recurring);
  for (std::string& example : later.examples) {
    if (examples.size() < kMaxExamples) examples.push_back(std::move(example));
  }
}

}  // namespace skippr

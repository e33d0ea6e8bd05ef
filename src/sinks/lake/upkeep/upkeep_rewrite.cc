#include "sinks/lake/upkeep/upkeep_rewrite.h"

#include <utility>

#include <fmt/format.h>

#include "iceberg/position_deletes.h"
#include "iceberg/unused_files.h"
#include "parquet/reader.h"
#include "sinks/lake/write/data_writer.h"

namespace skippr {
namespace {

/// The table's sort order, if it is one that we can keep.
RowLayout sort_order_of(const iceberg::TableMetadata& metadata) {
  RowLayout layout;
  if (!is_plain_order(metadata.default_sort_order())) return layout;
  for (const iceberg::TransformedField& field : metadata.default_sort_order().fields) {
    layout.order.push_back({.field_id = field.source_id});
  }
  return layout;
}

/// Returns how many rows `live` has, by its manifest.
std::int64_t copy_live_rows(ObjectStore& store, const iceberg::LiveFile& live, DataWriter& writer) {
  RowSet deleted;
  for (const std::int64_t row : read_deleted_positions(store, live)) deleted.insert(row);
  ParquetReader reader(store.open(live.file.path), live.file.path);
  require_field_ids(*reader.schema(), live.file.path);
  writer.add(reader, deleted, {});
  return live.file.record_count - deleted.size();
}

}  // namespace

void rewrite(const iceberg::Table& table, const RewriteGroup& group, const Workspace& workspace,
             PendingFiles& pending, iceberg::Change& change) {
  const iceberg::LiveFile& first = group.front();
  const std::string& path = first.file.path;
  const RowLayout layout = sort_order_of(table.metadata());
  DataWriter writer(pending, path.substr(0, path.rfind('/')), table.schema(), layout, workspace);
  if (const auto name = parse_data_file_name(iceberg::file_name(path))) {
    writer.name_files(name->prefix);
  }
  std::int64_t missing_rows = 0;
  for (const iceberg::LiveFile& live : group) {
    missing_rows += copy_live_rows(table.store(), live, writer);
    change.removed_files.push_back(live.file.path);
  }
  for (iceberg::DataFile& file : writer.finish()) {
    missing_rows -= file.record_count;
    file.partition = first.file.partition;
    if (!layout.empty()) file.sort_order_id = table.metadata().default_sort_order_id;
    change.added_in_spec.push_back({std::move(file), first.spec_id});
  }
  if (missing_rows != 0) {
    throw Error(ErrorKind::kCorruptState,
                fmt::format("{} or a file after it lacks the number of rows in its manifest", path),
                "Restore that file from a backup.");
  }
}

}  // namespace skippr

#include "sql/exported_rows.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "parquet/writer.h"
#include "schema/arrow_schema.h"

namespace skippr::sql {
namespace {

Schema columns_to_read(const TableView& view, const TableSlice& slice) {
  const auto is_needed = [&](const Field& column) {
    return slice.columns.empty() || std::ranges::contains(slice.columns, column.name) ||
           (slice.keys && slice.keys->GetColumnByName(column.name) != nullptr) ||
           decides_rows(view, column);
  };
  Schema schema;
  for (const Field& column : view.schema.root.children) {
    // It takes one column to count rows.
    if (column.is_stored() && (schema.root.children.empty() || is_needed(column))) {
      schema.root.children.push_back(column);
    }
  }
  return schema;
}

void map_to_itself(const Field& parent, std::map<int, int>& ids) {
  for (const Field& field : parent.children) {
    ids[field.id] = field.id;
    map_to_itself(field, ids);
  }
}

}  // namespace

bool add_exported_rows(TableView& view, const TableExport& table, const TableSlice& slice,
                       const NamelessFile& file) {
  const Schema columns = columns_to_read(view, slice);
  if (columns.root.children.empty()) return true;
  ParquetWriter writer(file.writer(), arrow_schema(columns));
  const auto take = [&](const arrow::RecordBatch& rows) { writer.write(rows); };
  if (!table.read({view.schema, columns, slice.keys, take})) return false;
  const std::int64_t rows = writer.finish().rows;
  if (rows == 0) return true;
  view.lake.location = file.uri();
  view.lake.files.push_back(
      {.uri = file.uri(), .rows = rows, .range = [](int) { return ValueRange(); }});
  map_to_itself(columns.root, view.lake.field_ids);
  return true;
}

}  // namespace skippr::sql

#include "sinks/sql/superseded.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "io/arrow_text.h"
#include "rows/merge/winners.h"
#include "schema/arrow_schema.h"

namespace skippr::warehouse {
namespace {

constexpr std::size_t kKeyWidth = 100;

/// The batch, and all the commits after it.
KeyedSegments backlog_from(const Batch& batch, const Delivery& delivery) {
  std::vector<LayoutKey> parts;
  parts.reserve(batch.key->parts.size());
  for (const int part : batch.key->parts) parts.push_back({.field_id = part});
  return {delivery.context.folder,
          delivery.table.segments_after(batch.segments.front().commit - 1),
          KeyColumns(*arrow_schema(delivery.schema), parts, batch.key->version),
          {},
          batch.key->mutation};
}

std::string key_of(BatchRow row, KeyedSegments backlog, const std::stop_token& stop) {
  backlog.segments = backlog.segments.subspan(row.segment, 1);
  std::vector<std::string> values;
  const auto visit = [&](const arrow::RecordBatch& rows, BatchRow first) {
    const std::int64_t index = row.row - first.row;
    if (index >= rows.num_rows()) return true;
    const auto keys = backlog.columns.extract(rows, backlog.match);
    for (int part = 0; part < std::ssize(backlog.columns.parts()); ++part) {
      const auto column = keys->column(part);
      values.push_back(column->IsNull(index) ? "null" : value_text(*column, index));
    }
    return false;
  };
  backlog.read(visit, stop);
  return abbreviate(printable(fmt::to_string(fmt::join(values, ", "))), kKeyWidth);
}

}  // namespace

void require_superseded(const Rejections& rejections, const Delivery& delivery, const Batch& batch,
                        const std::string& where) {
  if (!batch.key) {
    throw Error(ErrorKind::kSource,
                fmt::format("{} cannot hold a row: {}", where, rejections.begin()->second),
                "Correct that value in the source, or leave its column out with `drop_fields`. "
                "Then run `sync --full-refresh`.");
  }
  const KeyedSegments backlog = backlog_from(batch, delivery);
  const std::vector<RowSet> losers = find_losers(backlog, delivery.context.workspace());
  std::size_t segment = 0;
  std::int64_t start = 0;
  for (const auto& [position, reason] : rejections) {
    while (position >= start + batch.segments[segment].rows)
      start += batch.segments[segment++].rows;
    if (losers[segment].contains(position - start)) continue;
    throw Error(
        ErrorKind::kSource,
        fmt::format("{} cannot hold the row with the key {}: {}", where,
                    key_of({segment, position - start}, backlog, delivery.context.stop), reason),
        "Correct or delete that row in the source, and the next sync delivers the table. "
        "Or leave the column out with `drop_fields`, and run `sync --full-refresh`.");
  }
}

}  // namespace skippr::warehouse

#include "sinks/sql/column_limit.h"

#include <algorithm>
#include <set>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/text.h"
#include "sinks/sql/pages.h"

namespace skippr::warehouse {

Schema fit_column_limit(const Table& table, const Delivery& delivery, const Batch& batch,
                        Rejections& rejections) {
  Schema schema = delivery.schema;
  const auto limit = static_cast<std::int64_t>(table.database().dialect().max_columns);
  std::int64_t room = limit - table.width();
  std::vector<Column> candidates;
  std::set<int> left_out;
  for (const Field& field : delivery.schema.root.children) {
    if (!field.is_stored() || table.has_column_for(field)) continue;
    if (has_merge_part(field)) {
      --room;
    } else {
      candidates.push_back({&field});
      left_out.insert(field.id);
    }
  }
  if (limit == 0 || std::ssize(candidates) <= room) return schema;

  const std::string reason =
      fmt::format("{} would have more than {}", table.where(), counted(limit, "column"));
  PageReader pages(delivery, batch.segments, candidates);
  while (const std::optional<Page> page = pages.next()) {
    std::vector<std::vector<int>> ids_by_row(page->rows->num_rows());
    for (int index = 0; index < page->rows->num_columns(); ++index) {
      const arrow::Array& values = *page->rows->column(index);
      if (values.null_count() == values.length()) continue;
      for (std::int64_t row = 0; row < values.length(); ++row) {
        if (values.IsValid(row)) ids_by_row[row].push_back(candidates[index].field->id);
      }
    }
    std::int64_t position = page->first_position;
    for (const std::vector<int>& ids : ids_by_row) {
      const auto needed = std::ranges::count_if(ids, [&](int id) { return left_out.contains(id); });
      if (needed > 0 && needed > room) {
        rejections.try_emplace(position, reason);
      } else {
        room -= needed;
        for (const int id : ids) left_out.erase(id);
      }
      ++position;
    }
  }
  std::erase_if(schema.root.children,
                [&](const Field& field) { return left_out.contains(field.id); });
  return schema;
}

}  // namespace skippr::warehouse

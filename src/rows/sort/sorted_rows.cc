#include "rows/sort/sorted_rows.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include <arrow/array/array_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "io/arrow_status.h"
#include "rows/sort/permutation.h"
#include "rows/sort/sort_keys.h"

namespace skippr {

SortedRows::SortedRows(std::shared_ptr<arrow::RecordBatch> batch)
    : batch_(std::move(batch)),
      keys_(std::make_shared<arrow::LargeBinaryArray>(batch_->column_data().back())),
      row_bytes_(arrow::util::TotalBufferSize(*batch_) /
                 std::max<std::int64_t>(batch_->num_rows(), 1)),
      end_(batch_->num_rows()) {}

/// It goes a column at a time, so the rows take little more memory than they did.
SortedRows SortedRows::sort(arrow::RecordBatchVector batches) {
  const std::shared_ptr<arrow::Schema> schema = batches.front()->schema();
  std::vector<arrow::ArrayDataVector> columns(schema->num_fields());
  arrow::ArrayVector key_parts;
  for (const auto& batch : std::exchange(batches, {})) {
    for (auto [parts, part] : std::views::zip(columns, batch->column_data())) parts.push_back(part);
    key_parts.push_back(arrow::MakeArray(columns.back().back()));
  }
  const auto keys = check(arrow::Concatenate(key_parts), "sort rows");
  const Permutation permutation(sort_order(static_cast<const arrow::LargeBinaryArray&>(*keys)));
  arrow::ArrayDataVector sorted;
  for (auto& parts : columns) sorted.push_back(permutation.apply(std::exchange(parts, {})));
  return SortedRows(arrow::RecordBatch::Make(schema, keys->length(), std::move(sorted)));
}

std::string_view SortedRows::first_key() const { return keys_->GetView(first_); }
std::string_view SortedRows::last_key() const { return keys_->GetView(end_ - 1); }

SortedRows SortedRows::take(std::int64_t count) {
  SortedRows taken = *this;
  first_ = taken.end_ = first_ + std::min(count, size());
  return taken;
}

std::int64_t SortedRows::count_while(const std::function<bool(std::string_view)>& test) const {
  const auto rows = std::views::iota(static_cast<int>(first_), static_cast<int>(end_));
  const auto passes = [&](int row) { return test(keys_->GetView(row)); };
  return std::ranges::partition_point(rows, passes) - rows.begin();
}

std::shared_ptr<arrow::RecordBatch> SortedRows::with_keys() const {
  return batch_->Slice(first_, size());
}

std::shared_ptr<arrow::RecordBatch> SortedRows::without_keys(
    std::shared_ptr<arrow::Schema> schema) const {
  arrow::ArrayDataVector columns;
  columns.reserve(schema->num_fields());
  for (const auto& column : batch_->column_data() | std::views::take(schema->num_fields())) {
    columns.push_back(column->Slice(first_, size()));
  }
  return arrow::RecordBatch::Make(std::move(schema), size(), std::move(columns));
}

}  // namespace skippr

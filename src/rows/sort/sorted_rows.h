#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include <arrow/type_fwd.h>

namespace skippr {

/// Neighbouring rows of a batch that is sorted by its last column, which holds encoded keys. Unlike
/// slicing the batch, cutting these costs nothing for each column.
class SortedRows {
 public:
  SortedRows() = default;
  explicit SortedRows(std::shared_ptr<arrow::RecordBatch> batch);

  /// Joins and sorts such batches. Rows with equal keys keep their order.
  static SortedRows sort(arrow::RecordBatchVector batches);

  std::int64_t size() const { return end_ - first_; }
  bool empty() const { return size() == 0; }
  /// Their share of the batch's memory.
  std::int64_t bytes() const { return size() * row_bytes_; }

  std::string_view first_key() const;
  std::string_view last_key() const;

  /// How many of the first have keys that pass `test`, given that no later one does.
  std::int64_t count_while(const std::function<bool(std::string_view)>& test) const;

  /// Removes and returns the first `count`, or all if there are fewer.
  SortedRows take(std::int64_t count);

  std::shared_ptr<arrow::RecordBatch> with_keys() const;
  /// `schema` is the batch's without its last column.
  std::shared_ptr<arrow::RecordBatch> without_keys(std::shared_ptr<arrow::Schema> schema) const;

 private:
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::shared_ptr<arrow::LargeBinaryArray> keys_;
  std::int64_t row_bytes_ = 0;
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace skippr

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/columns/column_buffer.h"
#include "sinks/sql/database.h"

namespace skippr::postgres {

/// Turns what a binary COPY TO sends into columns.
class CopyReader {
 public:
  /// `values` must outlive it.
  explicit CopyReader(std::span<const warehouse::Unload::Value> values);

  /// Takes one message, which has one row at most.
  void add(std::string_view message);

  std::int64_t rows() const { return rows_; }
  /// About the memory that they take.
  std::size_t bytes() const { return bytes_; }

  /// Hands over the rows so far.
  arrow::ArrayVector finish();

 private:
  std::span<const warehouse::Unload::Value> values_;
  std::vector<ColumnBuffer> buffers_;
  bool has_read_header_ = false;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace skippr::postgres

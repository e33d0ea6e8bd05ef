#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "decode/columns/column_buffer.h"
#include "sources/postgres/catalog.h"

namespace skippr::postgres::source {

/// Turns one column's text into Arrow. A value that its type cannot hold exactly, such as an
/// infinite date, is a *misfit*: it is null there, and keeps its text in a second array.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(ColumnType type);

  /// Appends the first of `cells` and every `stride`th after it. Returns the misfits among them.
  Tuple append(std::span<const Cell> cells, std::size_t stride);

  /// Makes room for `times` as many rows as it has.
  void expect(double times) {
    values_.expect(times);
    elements_.expect(times);
  }

  struct Arrays {
    std::shared_ptr<arrow::ArrayData> values;
    /// Null if there were none.
    std::shared_ptr<arrow::ArrayData> misfits;
  };

  /// Hands over the rows, and starts afresh.
  Arrays finish();

 private:
  /// `append_scalar(text, buffer)` is false for a misfit, and then appends nothing.
  Tuple append_with(std::span<const Cell> cells, std::size_t stride, const auto& append_scalar);
  bool append_time(std::string_view text, ColumnBuffer& buffer);
  bool append_bytea(std::string_view text, ColumnBuffer& buffer);
  bool append_free_number(std::string_view text, ColumnBuffer& buffer);
  bool append_array(std::string_view text, const auto& append_scalar);
  void append_absent(const Cell& cell, Tuple& misfits);
  std::shared_ptr<arrow::ArrayData> finish_scalars(ColumnBuffer& buffer) const;

  ColumnType type_;
  /// With Notation::kFree, the most digits so far before and after the point.
  int whole_ = 0;
  int scale_;
  ColumnBuffer values_;
  ColumnBuffer elements_;
  ColumnBuffer misfits_{Kind::kString};
  std::string scratch_;
  std::string element_text_;
  Tuple element_cells_;
};

}  // namespace skippr::postgres::source

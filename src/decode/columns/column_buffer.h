#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/columns/growing_bytes.h"
#include "schema/type.h"

namespace skippr {

/// The rows of one column, without its children, in Arrow's layout. Unlike Arrow's builders it can
/// take rows back, and it spends nothing on validity while values are present.
class ColumnBuffer {
 public:
  explicit ColumnBuffer(Kind kind);

  std::int64_t length() const { return length_; }

  /// `T` is the kind's physical type: std::uint8_t for a boolean, and for a list or a map the
  /// std::int32_t at which the row's elements end.
  template <typename T>
  [[gnu::always_inline]] void append(T value) {
    values_.append_value(value);
    ++length_;
  }

  /// Days or microseconds, as the kind has them.
  void append_time(std::int64_t time) {
    kind_ == Kind::kDate ? append(static_cast<std::int32_t>(time)) : append(time);
  }

  void append_bytes(std::string_view bytes) {
    bytes_.append(bytes);
    end_bytes();
  }

  /// For a value that is put together in place. Follow it with end_bytes() or drop_bytes().
  GrowingBytes& bytes() { return bytes_; }
  [[gnu::always_inline]] void end_bytes() { append(static_cast<std::int32_t>(bytes_.size())); }
  void drop_bytes() { bytes_.resize(end_offset()); }

  /// A struct's rows, whose values are in its children.
  void append_present(std::int64_t rows = 1) { length_ += rows; }

  void append_null() { pad_to(length_ + 1); }

  /// Appends nulls until there are `length` rows.
  void pad_to(std::int64_t length);

  /// Makes room for `times` as much as it has.
  void expect(double times);

  /// Drops the rows from `length` on, if there are any.
  void truncate(std::int64_t length);

  /// Where the last row's bytes or elements end.
  std::int32_t end_offset() const;

  /// Hands over the rows as an array of `type` that still lacks its children, and starts afresh.
  std::shared_ptr<arrow::ArrayData> finish(std::shared_ptr<arrow::DataType> type);

 private:
  bool has_offsets() const;
  std::shared_ptr<arrow::Buffer> finish_validity(std::int64_t& null_count);
  std::shared_ptr<arrow::Buffer> finish_booleans();

  Kind kind_;
  std::int64_t length_ = 0;
  /// Fixed-width values, or offsets.
  GrowingBytes values_;
  GrowingBytes bytes_;
  /// Half-open ranges of rows, in order.
  std::vector<std::pair<std::int64_t, std::int64_t>> nulls_;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <arrow/type_fwd.h>
#include <parquet/types.h>

namespace parquet {
class ColumnDescriptor;
}

namespace skippr {

/// Makes Arrow arrays, with no nulls, of the values in one leaf column's pages. Damage throws a
/// ParquetException.
class ValueBuilder {
 public:
  /// The most that decode() takes at a time.
  static constexpr int kMostValues = 1024;

  virtual ~ValueBuilder() = default;

  /// `bytes` hold at most `count` values, and must last while those are decoded.
  virtual void begin_page(parquet::Encoding::type encoding, int count,
                          std::span<const std::uint8_t> bytes) = 0;

  /// Adds the page's next values.
  virtual void decode(int count) = 0;

  /// Adds values of an array that finish() gave.
  virtual void gather(const arrow::ArrayData& dictionary, std::span<const std::int32_t> places) = 0;

  virtual std::int64_t length() const = 0;

  /// Hands over the values so far.
  virtual std::shared_ptr<arrow::ArrayData> finish() = 0;
};

/// The type to read a leaf as, where Arrow's reader would give `type`. It differs only in layout.
std::shared_ptr<arrow::DataType> plain_layout(const std::shared_ptr<arrow::DataType>& type);

/// For a `type` that plain_layout() gave. Null if only Arrow's reader knows how to make it.
std::unique_ptr<ValueBuilder> make_value_builder(const parquet::ColumnDescriptor& column,
                                                 const std::shared_ptr<arrow::DataType>& type);

}  // namespace skippr

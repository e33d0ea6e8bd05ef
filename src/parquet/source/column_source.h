#pragma once

#include <cstdint>
#include <memory>

#include <arrow/type_fwd.h>

namespace parquet::arrow {
class FileReader;
}

namespace skippr {

/// Reads one top-level column of a Parquet file. Damage throws a ParquetException.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;

  /// Its parts may be read at the same time.
  virtual std::size_t part_count() const = 0;

  virtual void read_part(std::size_t part, std::int64_t rows) = 0;

  /// Hands over the rows, once each part has read them.
  virtual std::shared_ptr<arrow::ArrayData> finish(std::int64_t rows) = 0;
};

/// It gives shredded columns, unless only Arrow's reader knows the column's types, or an ordinary
/// array is the same. `file` must outlive it.
std::unique_ptr<ColumnSource> open_column(parquet::arrow::FileReader& file, int field);

}  // namespace skippr

#pragma once

#include <cstdint>

namespace parquet {
class ParquetFileReader;
}

namespace skippr {

/// The bytes that a row of a Parquet file takes once it is decoded, in its heaviest row group.
/// Dictionaries and runs can make that any multiple of what is stored.
struct RowBulk {
  /// Some row is about this large, or larger.
  std::int64_t least = 0;
  /// The average row is no larger.
  std::int64_t most = 0;
};

/// Goes by the footer, and reads a dictionary only where that says too little and the rows have not
/// proved larger than `enough` already. Throws as the reader does.
RowBulk weigh_rows(parquet::ParquetFileReader& file, std::int64_t enough);

}  // namespace skippr

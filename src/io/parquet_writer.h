#pragma once

#include <cstdint>
#include <memory>

#include <arrow/type_fwd.h>

#include "io/disk.h"

namespace parquet {
class FileMetaData;
namespace arrow {
class FileWriter;
}
}  // namespace parquet

namespace skippr {

class ThreadPool;

struct WrittenParquet {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  /// Checksum of the whole file.
  std::uint64_t checksum = 0;
  std::shared_ptr<parquet::FileMetaData> footer;
};

/// Writes one Parquet file that every Iceberg reader accepts: zstd, field ids, statistics.
/// A writer that is destroyed unfinished never finishes its output.
class ParquetWriter {
 public:
  /// With a `pool`, columns are encoded in parallel; the caller must not be one of its threads.
  ParquetWriter(std::unique_ptr<FileWriter> output, std::shared_ptr<arrow::Schema> schema,
                ThreadPool* pool = nullptr);
  ParquetWriter(const ParquetWriter&) = delete;
  ParquetWriter& operator=(const ParquetWriter&) = delete;
  ~ParquetWriter();

  /// Adds rows in the writer's schema to the current row group, which stays in memory, encoded,
  /// until it is full. The first batch decides each column's encoding.
  void write(const arrow::RecordBatch& batch);

  /// The decoded size of the current row group, an upper bound on the memory that it takes.
  std::int64_t buffered_bytes() const;

  /// Bytes handed to the output so far.
  std::int64_t bytes() const;

  /// Completes the file and finishes the output. At least one batch must have been written.
  WrittenParquet finish();

 private:
  class Stream;

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<arrow::Schema> schema_;
  ThreadPool* pool_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::int64_t row_group_bytes_ = 0;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>

#include <arrow/type_fwd.h>

#include "io/disk.h"

namespace parquet {
class FileMetaData;
}

namespace skippr {

class ThreadPool;

struct WrittenParquet {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  /// Checksum of the whole file.
  std::uint64_t checksum = 0;
  std::shared_ptr<parquet::FileMetaData> footer;
};

/// Writes one Parquet file that every Iceberg reader accepts: zstd, field ids, statistics. It takes
/// the Arrow types that stand for Iceberg's. One that is destroyed unfinished, as it must be after
/// a failure, never finishes its output.
///
/// The pages are encoded in io/pages, in a third of the time that Arrow's writer takes. Their
/// headers and the footer are Arrow's work.
class ParquetWriter {
 public:
  /// The metadata of `schema` goes into the footer.
  ///
  /// With a `pool`, columns are encoded in parallel; the caller must not be one of its threads.
  ParquetWriter(std::unique_ptr<FileWriter> output, std::shared_ptr<arrow::Schema> schema,
                ThreadPool* pool = nullptr);
  ParquetWriter(const ParquetWriter&) = delete;
  ParquetWriter& operator=(const ParquetWriter&) = delete;
  ~ParquetWriter();

  /// Adds rows in the writer's schema to the current row group, which stays in memory, encoded,
  /// until it is full. With a pool, a fault in the rows may be thrown by a later call.
  void write(const arrow::RecordBatch& batch);

  /// About the memory that the current row group takes, once all of its rows are encoded. It waits
  /// for that, so asking after every small batch is slow.
  std::int64_t buffered_bytes();

  /// Bytes handed to the output so far.
  std::int64_t bytes() const;

  /// Completes the file and finishes the output.
  WrittenParquet finish();

  /// After finish(): begins another file with the same schema. For small files that is far cheaper
  /// than a new writer, which would have to learn again how each column is best encoded.
  void begin_next(std::unique_ptr<FileWriter> output);

 private:
  class File;

  std::unique_ptr<File> file_;
};

}  // namespace skippr

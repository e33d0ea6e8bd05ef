#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

namespace parquet {
class FileMetaData;
namespace arrow {
class FileReader;
}
}  // namespace parquet

namespace skippr {

class ColumnSource;
class ThreadPool;

/// Reads all of a Parquet file that anyone may have written, in batches of a few megabytes, however
/// large its row groups are. Columns may be shredded: see io/shredded.h. Damage throws kSource.
class ParquetSourceReader {
 public:
  explicit ParquetSourceReader(std::shared_ptr<arrow::io::RandomAccessFile> file);
  ParquetSourceReader(const ParquetSourceReader&) = delete;
  ParquetSourceReader& operator=(const ParquetSourceReader&) = delete;
  ~ParquetSourceReader();

  /// Batches have its types, but perhaps in other layouts.
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  std::shared_ptr<parquet::FileMetaData> footer() const;

  /// Call it before next(): allows for what the file's encodings expand to. False if it has a row
  /// larger than `max_row_bytes`, as far as that shows without reading rows.
  bool admit_rows(std::int64_t max_row_bytes);

  /// At most `most` more rows, or null at the end. With a `pool`, leaf columns are read in
  /// parallel; the caller must not be one of its threads.
  std::shared_ptr<arrow::RecordBatch> next(std::int64_t most, ThreadPool* pool);

 private:
  void open_columns();
  std::int64_t plan_batch(std::int64_t most);
  void read_parts(std::int64_t rows, ThreadPool* pool);

  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::unique_ptr<ColumnSource>> columns_;
  std::int64_t batch_rows_ = 1;
  int next_group_ = 0;
  /// In the groups before that one.
  std::int64_t rows_left_ = 0;
};

}  // namespace skippr

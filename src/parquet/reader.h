#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include "base/error.h"

namespace parquet {
class FileMetaData;
namespace arrow {
class FileReader;
}
}  // namespace parquet

namespace skippr {

/// Reads a Parquet file in batches of a few megabytes, however large its row groups are.
class ParquetReader {
 public:
  /// Errors call the file `name`, and are of the kind `when_damaged` if it is at fault.
  ParquetReader(std::shared_ptr<arrow::io::RandomAccessFile> file, const std::string& name,
                ErrorKind when_damaged = ErrorKind::kCorruptState);
  ParquetReader(const ParquetReader&) = delete;
  ParquetReader& operator=(const ParquetReader&) = delete;
  ~ParquetReader();

  /// With the file's field ids.
  std::shared_ptr<arrow::Schema> schema() const;

  std::shared_ptr<parquet::FileMetaData> footer() const;
  std::int64_t rows() const;

  /// Before next(): leaves out all but the fields with these ids, at any depth, and the structs
  /// around them. If the file has none of them, the batches have rows but no columns.
  void select_fields(std::span<const int> ids);

  /// Before next(): leaves out all but these row groups.
  void select_row_groups(std::vector<int> groups);

  /// The next rows, or null at the end.
  std::shared_ptr<arrow::RecordBatch> next();

 private:
  void check_step(const arrow::Status& status) const;

  std::string action_;
  ErrorKind when_damaged_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<int> columns_;
  std::vector<int> row_groups_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace skippr

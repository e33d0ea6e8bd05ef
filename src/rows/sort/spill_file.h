#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

namespace skippr {

/// Batches set aside in a file with no name, which goes with this object or with the process.
class SpillFile {
 public:
  struct Block {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    std::shared_ptr<arrow::Schema> schema;
  };

  explicit SpillFile(const std::filesystem::path& folder);

  Block write(const arrow::RecordBatch& batch);
  std::shared_ptr<arrow::RecordBatch> read(const Block& block) const;

 private:
  std::string action_;
  std::shared_ptr<arrow::io::OutputStream> output_;
  std::shared_ptr<arrow::io::RandomAccessFile> input_;
};

}  // namespace skippr

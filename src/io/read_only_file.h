#pragma once

#include <cstdint>
#include <memory>

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

namespace skippr {

/// Arrow's interface to a file, from one function that reads. For one thread at a time.
class ReadOnlyFile : public arrow::io::RandomAccessFile {
 public:
  using RandomAccessFile::ReadAt;
  arrow::Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t size,
                                     bool allow_short_read, void* out) final;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t position, std::int64_t size,
                                                       bool allow_short_read) final;
  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) final;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) final;
  arrow::Status Seek(std::int64_t position) final;
  arrow::Result<std::int64_t> Tell() const final { return position_; }
  arrow::Result<std::int64_t> GetSize() final { return size_; }
  arrow::Status Close() final { return arrow::Status::OK(); }
  bool closed() const final { return false; }

 protected:
  explicit ReadOnlyFile(std::int64_t size) : size_(size) {}

  std::int64_t file_size() const { return size_; }

 private:
  /// Copies the first bytes of a range that lies within the size, and returns their count. That is
  /// 0 only if the content ends early. An Error that it throws comes out of check().
  virtual std::int64_t read_some(std::int64_t offset, std::int64_t size, char* out) = 0;

  std::int64_t available(std::int64_t position, std::int64_t size) const;
  std::int64_t advance(std::int64_t size);

  std::int64_t size_;
  std::int64_t position_ = 0;
};

/// A file that holds `bytes`.
std::shared_ptr<arrow::io::RandomAccessFile> memory_file(std::shared_ptr<arrow::Buffer> bytes);

/// Serves small reads of `file` from blocks, which grow for as long as they follow each other.
std::shared_ptr<arrow::io::RandomAccessFile> buffer_reads(
    std::shared_ptr<arrow::io::RandomAccessFile> file);

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/checksum.h"
#include "decode/input/file_reader.h"

namespace skippr {

class ThreadPool;

/// The base for a format of typed rows whose files cannot grow, and so are consumed whole or not at
/// all. It keeps the position, and hashes the file in step with the rows.
class WholeFileReader : public FileReader {
 public:
  Resumption resume(const ReadPosition& position, const std::stop_token& stop) final;
  std::optional<std::uint64_t> checksum_through(std::int64_t bytes,
                                                const std::stop_token& stop) final;
  std::optional<Chunk> next(std::size_t bytes) final;
  ReadPosition position() const final;
  bool is_atomic() const final { return true; }
  std::int64_t file_bytes_read() const final { return hashed_; }

  /// Lets next() use `pool`, if any, on whose threads it may then not be called.
  void work_on(ThreadPool* pool) { pool_ = pool; }

 protected:
  explicit WholeFileReader(std::shared_ptr<arrow::io::RandomAccessFile> file);

  std::int64_t size() const { return size_; }

  /// May be null.
  ThreadPool* pool() const { return pool_; }

 private:
  /// A few megabytes of rows, or null at the end.
  virtual Rows next_rows() = 0;

  /// Declares the columns of a file that has no rows.
  virtual Rows no_rows() = 0;

  /// About how much of the file the first `rows` take, from 0 to 1.
  virtual double share_of(std::int64_t rows) const = 0;

  void hash_until(std::int64_t end);

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::int64_t size_;
  ThreadPool* pool_ = nullptr;
  Checksum checksum_;
  std::uint64_t head_ = 0;
  std::int64_t hashed_ = 0;
  std::int64_t rows_read_ = 0;
  bool done_ = false;
};

}  // namespace skippr

#include "decode/formats/arrow_file.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/future.h>
#include <fmt/format.h>

#include "base/text.h"
#include "decode/formats/arrow_layout.h"
#include "decode/formats/row_limits.h"
#include "decode/input/whole_file_reader.h"
#include "io/arrow_status.h"
#include "io/byte_stream.h"

namespace skippr {
namespace {

constexpr std::string_view kArrowFileMagic{"ARROW1\0\0", 8};

void check_ipc(const arrow::Status& status) {
  if (status.ok()) return;
  if (status.detail()) check(status, "read");  // Arrow reports damage as an I/O error with none.
  throw Error(ErrorKind::kSource, "cannot read it as Arrow: " + printable(status.message()),
              "Replace it with a whole copy, or leave it out with `exclude`.");
}

template <typename T>
T check_ipc(arrow::Result<T> result) {
  check_ipc(result.status());
  return std::move(result).ValueUnsafe();
}

/// A record batch can only be read whole, so this bounds the memory for one. Columns outlive their
/// reader, and must not outlive their pool, so there is one pool and an allowance for each thread.
class BatchPool final : public arrow::ProxyMemoryPool {
 public:
  static BatchPool& instance() {
    static BatchPool pool;
    return pool;
  }

  /// Call it before each read.
  static void allow(std::int64_t bytes) { allowance() = {.max_bytes = bytes}; }

  using ProxyMemoryPool::Allocate;
  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    auto& [max_bytes, taken] = allowance();
    if (size > max_bytes - taken) {
      return to_status(
          Error(ErrorKind::kSource,
                fmt::format("a record batch takes over {} of memory", human_bytes(max_bytes)),
                "Write smaller batches, as with pyarrow's max_chunksize. Or raise the pipeline's "
                "max_record_bytes, since a batch may take eight times that."));
    }
    taken += size;
    return ProxyMemoryPool::Allocate(size, alignment, out);
  }

 private:
  struct Allowance {
    std::int64_t max_bytes = 0;
    std::int64_t taken = 0;
  };

  BatchPool() : ProxyMemoryPool(arrow::default_memory_pool()) {}

  static Allowance& allowance() {
    thread_local Allowance own;
    return own;
  }
};

/// A view of a file that has a position of its own, and reads into the memory of a pool.
class PooledFile final : public arrow::io::RandomAccessFile {
 public:
  PooledFile(std::shared_ptr<RandomAccessFile> file, std::int64_t size, arrow::MemoryPool& pool)
      : file_(std::move(file)), size_(size), pool_(pool) {}

  std::int64_t position() const { return position_; }

  using RandomAccessFile::ReadAt;
  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count,
                          file_->ReadAt(position_, within(size), /*allow_short_read=*/true, out));
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(within(size), &pool_));
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, Read(buffer->size(), buffer->mutable_data()));
    return arrow::SliceBuffer(buffer, 0, count);
  }

  /// Arrow would read on a thread of its own, which has no allowance.
  using RandomAccessFile::ReadAsync;
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(const arrow::io::IOContext& /*context*/,
                                                          std::int64_t position, std::int64_t size,
                                                          bool allow_short_read) override {
    return ReadAt(position, size, allow_short_read);
  }

  arrow::Status Seek(std::int64_t position) override {
    if (position < 0 || position > size_) return arrow::Status::Invalid("it is cut short");
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::int64_t within(std::int64_t size) const {
    return std::clamp<std::int64_t>(size, 0, size_ - position_);
  }

  std::shared_ptr<RandomAccessFile> file_;
  std::int64_t size_;
  arrow::MemoryPool& pool_;
  std::int64_t position_ = 0;
};

class ArrowFile final : public WholeFileReader {
 public:
  explicit ArrowFile(const InputFile& input)
      : WholeFileReader(input.file),
        limits_(input.limits),
        input_(std::make_shared<PooledFile>(input.file, size(), BatchPool::instance())) {
    renew_allowance();
    options_.memory_pool = &BatchPool::instance();
    options_.use_threads = false;
    std::int64_t position = 0;
    if (stream_file(input.file, position)->peek(kArrowFileMagic.size()) == kArrowFileMagic) {
      file_ = check_ipc(arrow::ipc::RecordBatchFileReader::Open(input_, options_));
    } else {
      open_stream();
    }
  }

 private:
  void renew_allowance() const { BatchPool::allow(8 * max_row_weight(limits_)); }

  void open_stream() {
    stream_ = check_ipc(arrow::ipc::RecordBatchStreamReader::Open(input_.get(), options_));
  }

  Rows read_batch() {
    renew_allowance();
    if (file_) {
      if (batches_ == file_->num_record_batches()) return nullptr;
      return check_ipc(file_->ReadRecordBatch(batches_++));
    }
    while (true) {
      if (Rows batch = check_ipc(stream_->Next())) return batch;
      if (input_->position() == size()) return nullptr;
      open_stream();  // A writer that appends to a file starts another.
    }
  }

  Rows next_rows() override {
    while (!batch_ || given_ == batch_->num_rows()) {
      batch_.reset();
      batch_ = read_batch();
      if (!batch_) return nullptr;
      check_ipc(batch_->ValidateFull());
      require_credible_count(batch_->num_rows(), arrow::util::TotalBufferSize(*batch_));
      given_ = 0;
    }
    const std::int64_t count = count_next_rows();
    return batch_->Slice(std::exchange(given_, given_ + count), count);
  }

  std::int64_t count_next_rows() {
    constexpr std::int64_t kMaxSliceRows = 16'384;
    slice_rows_ = std::min(2 * slice_rows_, kMaxSliceRows);
    for (; slice_rows_ > 1; slice_rows_ /= 2) {
      const std::int64_t count = std::min(slice_rows_, batch_->num_rows() - given_);
      if (rows_fit(*batch_, given_, count, RowScale::kBatchBytes)) return count;
    }
    if (!rows_fit(*batch_, given_, 1, max_row_weight(limits_))) throw_row_too_large(limits_);
    return 1;
  }

  Rows no_rows() override {
    return check_ipc(arrow::RecordBatch::MakeEmpty(file_ ? file_->schema() : stream_->schema()));
  }

  double share_of(std::int64_t /*rows*/) const override {
    if (file_) return batches_ / (file_->num_record_batches() + 1.0);
    return static_cast<double>(input_->position()) / static_cast<double>(size());
  }

  Limits limits_;
  std::shared_ptr<PooledFile> input_;
  arrow::ipc::IpcReadOptions options_;
  /// One of these two is set.
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_;
  int batches_ = 0;
  Rows batch_;
  /// Of the rows of `batch_`.
  std::int64_t given_ = 0;
  std::int64_t slice_rows_ = 8192;
};

}  // namespace

bool is_arrow(std::string_view head) {
  // A stream starts with a mark, and then the size of its schema, which is under 16 MiB.
  return head.starts_with(kArrowFileMagic) ||
         (head.size() >= 8 && head.starts_with("\xff\xff\xff\xff") && head[7] == '\0');
}

std::unique_ptr<FileReader> open_arrow_file(const InputFile& input) {
  return std::make_unique<ArrowFile>(input);
}

}  // namespace skippr

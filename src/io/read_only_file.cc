#include "io/read_only_file.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <arrow/buffer.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

class MemoryFile final : public ReadOnlyFile {
 public:
  explicit MemoryFile(std::shared_ptr<arrow::Buffer> bytes)
      : ReadOnlyFile(bytes->size()), bytes_(std::move(bytes)) {}

 private:
  std::int64_t read_some(std::int64_t offset, std::int64_t size, char* out) override {
    return static_cast<std::int64_t>(std::string_view(*bytes_).copy(out, size, offset));
  }

  std::shared_ptr<arrow::Buffer> bytes_;
};

class BufferedFile final : public ReadOnlyFile {
 public:
  explicit BufferedFile(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : ReadOnlyFile(check(file->GetSize(), "read")), file_(std::move(file)) {}

 private:
  static constexpr std::int64_t kLeastBlock = 64 << 10;
  static constexpr std::int64_t kMostBlock = 4 << 20;

  std::int64_t read_some(std::int64_t offset, std::int64_t size, char* out) override {
    if (offset < start_ || offset >= start_ + std::ssize(block_)) fetch(offset, size);
    const auto skipped = std::min<std::size_t>(offset - start_, block_.size());
    return static_cast<std::int64_t>(block_.copy(out, size, skipped));
  }

  void fetch(std::int64_t offset, std::int64_t wanted) {
    const std::int64_t end = start_ + std::ssize(block_);
    std::int64_t start = offset;
    std::int64_t size = std::max(wanted, kLeastBlock);
    if (file_size() <= kMostBlock) {
      start = 0;
      size = file_size();
    } else if (offset >= end && offset < end + kLeastBlock) {
      start = end;  // A remote file is fetched ahead while it is read without a gap.
      size = std::max(size, 2 * std::ssize(block_));
    }
    size = std::min(size, kMostBlock);
    buffer_ = check(file_->ReadAt(start, size, /*allow_short_read=*/true), "read");
    block_ = std::string_view(*buffer_);
    start_ = start;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::Buffer> buffer_;
  std::string_view block_;
  std::int64_t start_ = 0;
};

}  // namespace

arrow::Result<std::int64_t> ReadOnlyFile::ReadAt(std::int64_t position, std::int64_t size,
                                                 bool allow_short_read, void* out) try {
  if (position < 0 || size < 0) return arrow::Status::Invalid("a read has a negative bound");
  std::int64_t done = 0;
  for (const std::int64_t count = available(position, size); done < count;) {
    const std::int64_t some =
        read_some(position + done, count - done, static_cast<char*>(out) + done);
    if (some == 0) break;
    done += some;
  }
  if (done < size && !allow_short_read) return arrow::Status::Invalid("a read goes beyond the end");
  return done;
} catch (const Error& error) {
  return to_status(error);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ReadOnlyFile::ReadAt(std::int64_t position,
                                                                   std::int64_t size,
                                                                   bool allow_short_read) {
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(available(position, size)));
  ARROW_ASSIGN_OR_RAISE(const std::int64_t count,
                        ReadAt(position, size, allow_short_read, buffer->mutable_data()));
  ARROW_RETURN_NOT_OK(buffer->Resize(count, /*shrink_to_fit=*/false));
  return std::shared_ptr<arrow::Buffer>(std::move(buffer));
}

arrow::Result<std::int64_t> ReadOnlyFile::Read(std::int64_t size, void* out) {
  return ReadAt(advance(size), size, /*allow_short_read=*/true, out);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ReadOnlyFile::Read(std::int64_t size) {
  return ReadAt(advance(size), size, /*allow_short_read=*/true);
}

arrow::Status ReadOnlyFile::Seek(std::int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

std::int64_t ReadOnlyFile::available(std::int64_t position, std::int64_t size) const {
  return position < 0 ? 0 : std::max<std::int64_t>(0, std::min(size, size_ - position));
}

std::int64_t ReadOnlyFile::advance(std::int64_t size) {
  return std::exchange(position_, position_ + available(position_, size));
}

std::shared_ptr<arrow::io::RandomAccessFile> memory_file(std::shared_ptr<arrow::Buffer> bytes) {
  return std::make_shared<MemoryFile>(std::move(bytes));
}

std::shared_ptr<arrow::io::RandomAccessFile> buffer_reads(
    std::shared_ptr<arrow::io::RandomAccessFile> file) {
  return std::make_shared<BufferedFile>(std::move(file));
}

}  // namespace skippr

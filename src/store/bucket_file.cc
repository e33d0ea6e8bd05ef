#include <algorithm>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "io/arrow_status.h"
#include "store/bucket.h"

namespace skippr {
namespace {

constexpr std::int64_t kBlockBytes = 1 << 20;
/// A Parquet reader takes turns among its columns.
constexpr std::size_t kCachedBlocks = 32;

class BucketFile final : public arrow::io::RandomAccessFile {
 public:
  BucketFile(BucketPlace place, Bucket::Beginning beginning)
      : place_(std::move(place)), object_(std::move(beginning.object)) {
    blocks_.emplace_front(0, std::move(beginning.bytes));
  }

  using RandomAccessFile::ReadAt;

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t offset,
                                                       std::int64_t size) override try {
    if (offset < 0 || size < 0) return arrow::Status::Invalid("a negative offset or size");
    const std::int64_t end = offset + std::min(size, object_.size - offset);
    return arrow::Buffer::FromString(place_.attempt("read", [&] { return read(offset, end); }));
  } catch (const Error& error) {
    return to_status(error);
  }

  arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, ReadAt(offset, size));
    std::ranges::copy(std::string_view(*bytes), static_cast<char*>(out));
    return bytes->size();
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto bytes, ReadAt(position_, size));
    position_ += bytes->size();
    return bytes;
  }

  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, ReadAt(position_, size, out));
    position_ += count;
    return count;
  }

  arrow::Result<std::int64_t> GetSize() override { return object_.size; }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  bool closed() const override { return closed_; }

  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    closed_ = true;
    return arrow::Status::OK();
  }

 private:
  struct Block {
    std::int64_t start = 0;
    std::string bytes;
  };

  std::string read(std::int64_t offset, std::int64_t end) {
    if (end - offset > kBlockBytes) return place_.bucket->read(object_, offset, end - offset);
    const std::scoped_lock lock(mutex_);
    std::string bytes;
    for (std::int64_t next = offset; next < end; next = offset + std::ssize(bytes)) {
      const std::int64_t skipped = next % kBlockBytes;
      bytes.append(block_at(next - skipped), skipped, end - next);
    }
    return bytes;
  }

  const std::string& block_at(std::int64_t start) {
    if (const auto found = std::ranges::find(blocks_, start, &Block::start);
        found != blocks_.end()) {
      blocks_.splice(blocks_.begin(), blocks_, found);
    } else {
      const std::int64_t size = std::min(kBlockBytes, object_.size - start);
      blocks_.emplace_front(start, place_.bucket->read(object_, start, size));
      if (blocks_.size() > kCachedBlocks) blocks_.pop_back();
    }
    return blocks_.front().bytes;
  }

  BucketPlace place_;
  BucketObject object_;
  std::mutex mutex_;
  /// The most recently used comes first.
  std::list<Block> blocks_;
  std::int64_t position_ = 0;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> open_bucket_file(BucketPlace place) {
  auto beginning =
      place.attempt("read", [&] { return place.bucket->open(place.key, kBlockBytes); });
  if (!beginning) return nullptr;
  return std::make_shared<BucketFile>(std::move(place), *std::move(beginning));
}

}  // namespace skippr

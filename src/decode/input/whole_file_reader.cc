#include "decode/input/whole_file_reader.h"

#include <algorithm>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "base/stop.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

constexpr std::int64_t kHashBlockBytes = 4 << 20;

}  // namespace

WholeFileReader::WholeFileReader(std::shared_ptr<arrow::io::RandomAccessFile> file)
    : file_(std::move(file)), size_(check(file_->GetSize(), "read")) {}

Resumption WholeFileReader::resume(const ReadPosition& position, const std::stop_token& stop) {
  done_ = position.bytes == size_ && checksum_through(size_, stop) == position.checksum;
  return done_ ? Resumption::kResumed : Resumption::kRewritten;
}

std::optional<std::uint64_t> WholeFileReader::checksum_through(std::int64_t bytes,
                                                               const std::stop_token& stop) {
  if (bytes > size_) return std::nullopt;
  while (hashed_ < bytes) {
    throw_if_stopped(stop);
    hash_until(std::min(bytes, hashed_ + kHashBlockBytes));
  }
  return checksum_.digest();
}

std::optional<Chunk> WholeFileReader::next(std::size_t /*bytes*/) {
  if (done_) return std::nullopt;
  Rows rows = next_rows();
  if (!rows) {
    done_ = true;
    hash_until(size_);
    // A file with no rows still declares its columns.
    if (rows_read_ > 0) return std::nullopt;
    rows = no_rows();
  }
  Chunk chunk{.content = rows, .first_line = rows_read_ + 1};
  rows_read_ += rows->num_rows();
  hash_until(static_cast<std::int64_t>(share_of(rows_read_) * static_cast<double>(size_)));
  return chunk;
}

ReadPosition WholeFileReader::position() const {
  return {.bytes = hashed_, .checksum = checksum_.digest(), .head = head_};
}

void WholeFileReader::hash_until(std::int64_t end) {
  end = std::min(end, size_);
  while (hashed_ < end) {
    constexpr std::int64_t kHead = ReadPosition::kHeadBytes;
    const std::int64_t count = std::min(kHashBlockBytes, end - hashed_);
    const auto block = check(file_->ReadAt(hashed_, count, /*allow_short_read=*/false), "read");
    const std::string_view bytes(*block);
    const auto in_head =
        static_cast<std::size_t>(std::clamp<std::int64_t>(kHead - hashed_, 0, count));
    checksum_.update(bytes.substr(0, in_head));
    if (hashed_ < kHead && hashed_ + count >= kHead) head_ = checksum_.digest();
    checksum_.update(bytes.substr(in_head));
    hashed_ += count;
  }
}

}  // namespace skippr

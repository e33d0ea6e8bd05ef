#include "decode/input/text_window.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <arrow/buffer.h>

#include "decode/formats/chunk.h"
#include "io/arrow_status.h"

namespace skippr {

TextWindow::TextWindow(std::unique_ptr<ByteStream> stream, const Limits& limits,
                       std::int64_t offset, std::int64_t lines)
    : stream_(std::move(stream)), limits_(limits), offset_(offset), lines_(lines) {}

std::string_view TextWindow::fill(std::size_t size, std::size_t spare) {
  // Chunks share the buffer, so it is never written twice: what is left of it moves to a new one.
  if (unread_.size() < size && !ended_) {
    const std::size_t room = size + spare;
    std::shared_ptr buffer =
        check(arrow::AllocateBuffer(static_cast<std::int64_t>(room + kTextPadding)), "allocate");
    auto* bytes = buffer->mutable_data_as<char>();
    std::size_t filled = unread_.copy(bytes, room);
    filled += stream_->read(bytes + filled, room - filled);
    std::memset(bytes + filled, 0, kTextPadding);
    ended_ = filled < room;
    unread_ = {bytes, filled};
    buffer_ = std::move(buffer);
  }
  return unread_.substr(0, size);
}

std::string_view TextWindow::fill_head() {
  // A small file gets a small buffer: there may be many thousands of them. Asking for its size
  // would wait for the end of a pipe.
  for (std::size_t size = 1024; size < kTextHeadBytes; size *= 4) fill(size);
  const std::string_view head = fill(kTextHeadBytes);
  if (!head.contains('\n') && head.contains('\r')) line_end_ = '\r';
  return head;
}

void TextWindow::consume(std::size_t size) {
  const std::string_view bytes = unread_.substr(0, size);
  if (!bytes.empty()) last_consumed_ = bytes.back();
  checksum_->update(bytes);
  lines_ += count_lines(bytes, line_end_);
  offset_ += std::ssize(bytes);
  unread_.remove_prefix(bytes.size());
}

std::size_t TextWindow::grow(std::size_t size) const {
  const std::size_t ceiling = limits_.max_record_bytes + kTextHeadBytes;
  if (size >= ceiling) throw_record_too_large(lines_ + 1, limits_);
  return std::min(size * 2, ceiling);
}

}  // namespace skippr

#include "decode/input/text_window.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <arrow/buffer.h>

#include "decode/formats/chunk.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

std::int64_t padded(std::size_t bytes) { return static_cast<std::int64_t>(bytes + kTextPadding); }

}  // namespace

TextWindow::TextWindow(std::unique_ptr<ByteStream> stream, const Limits& limits,
                       std::int64_t offset, std::int64_t lines)
    : stream_(std::move(stream)), limits_(limits), offset_(offset), lines_(lines) {}

std::string_view TextWindow::fill(std::size_t size, std::size_t spare) {
  // Chunks share the buffer, so it is never written twice: what is left of it moves to a new one.
  if (unread_.size() < size && !ended_) {
    const std::size_t room = size + spare;
    std::shared_ptr buffer = check(arrow::AllocateResizableBuffer(padded(room)), "allocate");
    auto* bytes = buffer->mutable_data_as<char>();
    std::size_t filled = unread_.copy(bytes, room);
    filled += stream_->read(bytes + filled, room - filled);
    std::memset(bytes + filled, 0, kTextPadding);
    ended_ = filled < room;
    // Chunks count by their text, and there may be thousands of small files.
    if (filled < room / 2) check(buffer->Resize(padded(filled)), "allocate");
    unread_ = {buffer->data_as<char>(), filled};
    buffer_ = std::move(buffer);
  }
  return unread_.substr(0, size);
}

std::string_view TextWindow::fill_head() {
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

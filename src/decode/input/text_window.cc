#include "decode/input/text_window.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <arrow/buffer.h>

#include "decode/formats/chunk.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

/// Fits a core's own cache, together with the pages that it is copied from.
constexpr std::size_t kCachedBytes = 128 << 10;
/// The last whole record of a text is likely to end within this much of its end.
constexpr std::size_t kLikelyRestBytes = 64 << 10;

std::int64_t padded(std::size_t bytes) { return static_cast<std::int64_t>(bytes + kTextPadding); }

}  // namespace

TextWindow::TextWindow(std::unique_ptr<ByteStream> stream, const Limits& limits,
                       std::int64_t offset, std::int64_t lines)
    : stream_(std::move(stream)), limits_(limits), consumed_{offset, lines} {}

std::string_view TextWindow::fill(std::size_t size, std::size_t spare) {
  // Chunks share the buffer, so it is never written twice: what is left of it moves to a new one.
  if (unread_.size() < size && !ended_) {
    const std::size_t room = size + spare;
    std::shared_ptr buffer = check(arrow::AllocateResizableBuffer(padded(room)), "allocate");
    auto* bytes = buffer->mutable_data_as<char>();
    // The head is read before it is known how lines end.
    const std::size_t sure = size > kTextHeadBytes ? size - kLikelyRestBytes : 0;
    const std::size_t filled = read_into(bytes, unread_.copy(bytes, room), room, sure);
    std::memset(bytes + filled, 0, kTextPadding);
    ended_ = filled < room;
    // Chunks count by their text, and there may be thousands of small files.
    if (filled < room / 2) check(buffer->Resize(padded(filled)), "allocate");
    unread_ = {buffer->data_as<char>(), filled};
    buffer_ = std::move(buffer);
  }
  return unread_.substr(0, size);
}

/// Returns how far `buffer` is filled. Its first `sure` bytes are counted as they come, while they
/// are in the cache.
std::size_t TextWindow::read_into(char* buffer, std::size_t filled, std::size_t room,
                                  std::size_t sure) {
  ahead_.reset();
  if (sure > 0) ahead_.emplace(offset(), lines(), std::make_unique<Checksum>(checksum()));
  for (std::size_t counted = 0; counted < sure;) {
    const std::size_t wanted = std::min(kCachedBytes, room - filled);
    const std::size_t count = stream_->read(buffer + filled, wanted);
    filled += count;
    if (count < wanted) return filled;
    const std::size_t end = std::min(filled, sure);
    ahead_->add({buffer + counted, buffer + end}, line_end_);
    counted = end;
  }
  return filled + stream_->read(buffer + filled, room - filled);
}

std::string_view TextWindow::fill_head() {
  const std::string_view head = fill(kTextHeadBytes);
  if (!head.contains('\n') && head.contains('\r')) line_end_ = '\r';
  return head;
}

void TextWindow::consume(std::size_t size) {
  const std::string_view bytes = unread_.substr(0, size);
  if (!bytes.empty()) last_consumed_ = bytes.back();
  const std::int64_t end = offset() + std::ssize(bytes);
  if (ahead_ && ahead_->offset <= end) consumed_ = *std::exchange(ahead_, std::nullopt);
  consumed_.add(bytes.substr(bytes.size() - (end - offset())), line_end_);
  unread_.remove_prefix(bytes.size());
}

void TextWindow::Account::add(std::string_view text, char line_end) {
  checksum->update(text);
  lines += count_lines(text, line_end);
  offset += std::ssize(text);
}

std::size_t TextWindow::grow(std::size_t size) const {
  const std::size_t ceiling = limits_.max_record_bytes + kTextHeadBytes;
  if (size >= ceiling) throw_record_too_large(lines() + 1, limits_);
  return std::min(size * 2, ceiling);
}

}  // namespace skippr

#include "io/spill_buffer.h"

#include <algorithm>

#include "base/error.h"
#include "io/private_files.h"

namespace skippr {

void SpillBuffer::append(std::string_view bytes) {
  constexpr std::size_t kTailBytes = 256 << 10;
  if (size() + bytes.size() <= memory_bytes_) {
    head_ += bytes;
    return;
  }
  if (tail_.size() >= kTailBytes) flush_tail();
  tail_ += bytes;
}

std::string_view SpillBuffer::read(std::size_t offset, std::size_t size) {
  constexpr std::size_t kPageBytes = 1024;
  if (offset < head_.size()) return std::string_view(head_).substr(offset, size);
  offset -= head_.size();
  if (offset >= file_bytes_) return std::string_view(tail_).substr(offset - file_bytes_, size);
  if (offset < page_offset_ || offset + size > page_offset_ + page_.size()) {
    page_offset_ = offset;
    page_.resize(std::min(std::max(size, kPageBytes), file_bytes_ - offset));
    const auto count = ::pread(file_.get(), page_.data(), page_.size(), static_cast<off_t>(offset));
    if (count != std::ssize(page_)) throw_system_error("read", "a temporary file");
  }
  return std::string_view(page_).substr(offset - page_offset_, size);
}

void SpillBuffer::flush_tail() {
  if (!file_) file_ = open_nameless_file();
  for (std::string_view rest = tail_; !rest.empty();) {
    const ssize_t count = ::write(file_.get(), rest.data(), rest.size());
    if (count < 0) throw_system_error("write", "a temporary file");
    rest.remove_prefix(count);
  }
  file_bytes_ += tail_.size();
  tail_.clear();
}

}  // namespace skippr

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "io/descriptor.h"

namespace skippr {

/// Bytes that are appended, and read in any order. The first stay in memory, and the rest go to a
/// temporary file that has no name.
class SpillBuffer {
 public:
  explicit SpillBuffer(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  std::size_t size() const { return head_.size() + file_bytes_ + tail_.size(); }

  void append(std::string_view bytes);

  /// The bytes must all be from one append(). The result lasts until the next call.
  std::string_view read(std::size_t offset, std::size_t size);

 private:
  void flush_tail();

  std::size_t memory_bytes_;
  std::string head_;
  Descriptor file_;
  std::size_t file_bytes_ = 0;
  std::string tail_;
  /// The part of the file that was read last.
  std::string page_;
  std::size_t page_offset_ = 0;
};

}  // namespace skippr

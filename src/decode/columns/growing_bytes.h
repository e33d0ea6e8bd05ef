#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include <arrow/type_fwd.h>

namespace skippr {

/// An Arrow buffer that is being filled. Arrow's own builder zeroes its spare room, and copies
/// everything once more to give that back.
class GrowingBytes {
 public:
  static constexpr std::size_t kOverread = 32;

  const std::uint8_t* data() const { return data_; }
  std::int64_t size() const { return size_; }

  [[gnu::always_inline]] void append_value(auto value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  void append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(extend(std::ssize(bytes)), bytes.data(), bytes.size());
  }

  /// The same for bytes that kOverread more follow. Short ones take no call and no branch.
  void append_padded(std::string_view bytes) {
    if (bytes.size() > kOverread) return append(bytes);
    std::memcpy(spare(kOverread), bytes.data(), kOverread);
    size_ += std::ssize(bytes);
  }

  /// Room for `count` bytes at the end, which count once resize() takes them in.
  [[gnu::always_inline]] std::uint8_t* spare(std::int64_t count) {
    if (size_ + count > room_) [[unlikely]] {
      grow(count);
    }
    // A row touches too many buffers for the processor to foresee its stores.
    __builtin_prefetch(data_ + size_ + 128, 1);
    return data_ + size_;
  }

  void append_zeros(std::int64_t count) {
    if (count > 0) std::memset(extend(count), 0, count);
  }

  void append_copies(std::int32_t value, std::int64_t count) {
    // Whole blocks make vector code. What they overshoot is given back.
    const std::array block = {value, value, value, value, value, value, value, value};
    const std::int64_t bytes = count * std::int64_t{sizeof value};
    std::uint8_t* const out = extend(bytes + std::int64_t{sizeof block});
    for (std::int64_t at = 0; at < bytes; at += sizeof block) {
      std::memcpy(out + at, block.data(), sizeof block);
    }
    size_ -= sizeof block;
  }

  void resize(std::int64_t size) { size_ = size; }

  /// Makes room for `times` as much as it has.
  void expect(double times);

  std::shared_ptr<arrow::Buffer> finish() &&;

 private:
  [[gnu::always_inline]] std::uint8_t* extend(std::int64_t count) {
    std::uint8_t* const out = spare(count);
    size_ += count;
    return out;
  }

  /// Throws kSource beyond what Arrow's offsets can reach.
  [[gnu::cold]] void grow(std::int64_t count);
  void move_to(std::int64_t room);

  std::uint8_t* data_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t room_ = 0;
  std::shared_ptr<arrow::ResizableBuffer> buffer_;
};

}  // namespace skippr

#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include <arrow/buffer.h>

#include "io/arrow_status.h"

namespace skippr {

/// Fills one buffer after another. Each starts with room for as much as the last few had.
class OutputBytes {
 public:
  /// So many bytes past the end may be read and spoilt, also after finish(). A copy of a fixed size
  /// is far quicker than one of any size.
  static constexpr std::int64_t kSlack = 64;

  std::int64_t size() const { return size_; }

  template <typename T>
  std::span<const T> items() const {
    if (!buffer_) return {};
    return {buffer_->data_as<T>(), static_cast<std::size_t>(size_) / sizeof(T)};
  }

  /// The caller must fill the new items.
  template <typename T>
  T* extend(std::int64_t count) {
    const std::int64_t start = std::exchange(size_, size_ + (count * std::int64_t{sizeof(T)}));
    if (!buffer_) buffer_ = check(arrow::AllocateResizableBuffer(0), kAction);
    if (size_ + kSlack > buffer_->size()) {
      const std::int64_t room = std::max({size_, start + (start / 2), last_ + (last_ / 16)});
      check(buffer_->Resize(room + kSlack), kAction);
    }
    return reinterpret_cast<T*>(buffer_->mutable_data() + start);
  }

  void clear() { size_ = 0; }

  std::shared_ptr<arrow::Buffer> finish() {
    extend<char>(0);
    // Memory is accounted for by size, so the spare room must be a small part.
    const bool is_loose = buffer_->size() > (size_ * 3 / 2) + kSlack;
    check(buffer_->Resize(size_ + kSlack, /*shrink_to_fit=*/is_loose), kAction);
    check(buffer_->Resize(size_, /*shrink_to_fit=*/false), kAction);
    last_ = std::max(std::exchange(size_, 0), last_ - (last_ / 8));
    return std::move(buffer_);
  }

 private:
  static constexpr std::string_view kAction = "allocate a column";

  std::shared_ptr<arrow::ResizableBuffer> buffer_;
  std::int64_t size_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace skippr

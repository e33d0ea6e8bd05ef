#include "decode/columns/growing_bytes.h"

#include <algorithm>
#include <limits>

#include <arrow/buffer.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

constexpr std::string_view kGrow = "grow a column";
constexpr std::int64_t kLeastRoom = 64;
constexpr std::int64_t kMostRoom = std::numeric_limits<std::int32_t>::max();

}  // namespace

void GrowingBytes::grow(std::int64_t count) {
  if (size_ + count > kMostRoom) {
    throw Error(ErrorKind::kSource, "one batch of a column is larger than 2 GB",
                "Split the largest records, or lower chunk_bytes.");
  }
  move_to(std::clamp(room_ * 2, std::max(size_ + count, kLeastRoom), kMostRoom));
}

void GrowingBytes::expect(double times) {
  const double room = std::min(static_cast<double>(size_) * times, double{kMostRoom});
  if (room > static_cast<double>(room_)) move_to(static_cast<std::int64_t>(room));
}

void GrowingBytes::move_to(std::int64_t room) {
  std::shared_ptr moved = check(arrow::AllocateResizableBuffer(room), kGrow);
  std::copy_n(data_, size_, moved->mutable_data());
  buffer_ = std::move(moved);
  data_ = buffer_->mutable_data();
  room_ = room;
}

std::shared_ptr<arrow::Buffer> GrowingBytes::finish() && {
  // Memory is accounted for by size, so the spare room must be a small part.
  if (!buffer_ || room_ > size_ + (size_ / 4) + kLeastRoom) move_to(size_);
  check(buffer_->Resize(size_, /*shrink_to_fit=*/false), kGrow);
  return std::move(buffer_);
}

}  // namespace skippr

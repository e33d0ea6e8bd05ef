#include "decode/columns/column_buffer.h"

#include <algorithm>
#include <span>

#include <arrow/array/data.h>
#include <arrow/buffer.h>

#include "decode/values/words.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

constexpr std::string_view kAllocate = "allocate a column";

/// Bytes a row takes in the values buffer.
std::int64_t row_width(Kind kind) {
  switch (kind) {
    case Kind::kUntyped:
    case Kind::kStruct: return 0;
    case Kind::kBoolean: return 1;
    case Kind::kLong:
    case Kind::kDouble:
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return 8;
    case Kind::kDecimal: return 16;
    default: return 4;
  }
}

bool holds_bytes(Kind kind) {
  return kind == Kind::kString || kind == Kind::kJson || kind == Kind::kBinary;
}

}  // namespace

ColumnBuffer::ColumnBuffer(Kind kind) : kind_(kind) {
  if (has_offsets()) values_.append_value(std::int32_t{0});
}

bool ColumnBuffer::has_offsets() const {
  return holds_bytes(kind_) || kind_ == Kind::kList || kind_ == Kind::kMap;
}

std::int32_t ColumnBuffer::end_offset() const {
  return reinterpret_cast<const std::int32_t*>(values_.data())[length_];
}

void ColumnBuffer::expect(double times) {
  values_.expect(times);
  bytes_.expect(times);
}

void ColumnBuffer::pad_to(std::int64_t length) {
  if (length <= length_) return;
  if (!nulls_.empty() && nulls_.back().second == length_) {
    nulls_.back().second = length;
  } else {
    nulls_.emplace_back(length_, length);
  }
  if (has_offsets()) {
    values_.append_copies(end_offset(), length - length_);
  } else {
    values_.append_zeros((length - length_) * row_width(kind_));
  }
  length_ = length;
}

void ColumnBuffer::truncate(std::int64_t length) {
  if (length >= length_) return;
  length_ = length;
  values_.resize((length + (has_offsets() ? 1 : 0)) * row_width(kind_));
  if (holds_bytes(kind_)) drop_bytes();
  while (!nulls_.empty() && nulls_.back().first >= length) nulls_.pop_back();
  if (!nulls_.empty()) nulls_.back().second = std::min(nulls_.back().second, length);
}

std::shared_ptr<arrow::Buffer> ColumnBuffer::finish_validity(std::int64_t& null_count) {
  if (nulls_.empty()) return nullptr;
  // A bit flips at each end of a range, and the flips are then summed along: no branch to
  // mispredict.
  const std::int64_t count = (length_ / 64) + 1;
  std::shared_ptr bitmap = check(arrow::AllocateBuffer(count * 8), kAllocate);
  const std::span bits(bitmap->mutable_data_as<std::uint64_t>(), count);
  std::ranges::fill(bits, 0);
  for (const auto& [begin, end] : nulls_) {
    for (const std::uint64_t row : {begin, end}) bits[row / 64] ^= std::uint64_t{1} << (row % 64);
    null_count += end - begin;
  }
  bool is_valid = true;
  for (std::uint64_t& word : bits) {
    word = words::toggled(word, is_valid);
    is_valid = word >> 63U != 0;
  }
  return bitmap;
}

std::shared_ptr<arrow::Buffer> ColumnBuffer::finish_booleans() {
  values_.append_zeros(7);
  std::shared_ptr bitmap = check(arrow::AllocateBuffer((length_ + 7) / 8), kAllocate);
  const auto* flags = reinterpret_cast<const char*>(values_.data());
  for (std::uint8_t& bits : bitmap->mutable_span_as<std::uint8_t>()) {
    // The product has the lowest bit of each byte in its highest byte.
    bits = (words::load(flags) * 0x0102'0408'1020'4080U) >> 56U;
    flags += 8;
  }
  return bitmap;
}

std::shared_ptr<arrow::ArrayData> ColumnBuffer::finish(std::shared_ptr<arrow::DataType> type) {
  std::int64_t null_count = 0;
  arrow::BufferVector buffers;
  buffers.reserve(3);
  buffers.push_back(finish_validity(null_count));
  if (kind_ == Kind::kBoolean) {
    buffers.push_back(finish_booleans());
  } else if (kind_ != Kind::kStruct) {
    buffers.push_back(std::move(values_).finish());
  }
  if (holds_bytes(kind_)) buffers.push_back(std::move(bytes_).finish());
  auto data = arrow::ArrayData::Make(std::move(type), length_, std::move(buffers), null_count);
  *this = ColumnBuffer(kind_);
  return data;
}

}  // namespace skippr

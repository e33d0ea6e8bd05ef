#include "decode/columns/column_buffer.h"

#include <algorithm>
#include <limits>

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_builders.h>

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
  constexpr std::int32_t kFirstOffset = 0;
  if (has_offsets()) put(values_, &kFirstOffset, sizeof kFirstOffset);
}

void ColumnBuffer::reserve(arrow::BufferBuilder& buffer, std::int64_t size) {
  if (buffer.length() + size > std::numeric_limits<std::int32_t>::max()) {
    throw Error(ErrorKind::kSource, "one batch of a column is larger than 2 GB",
                "Split the largest records, or lower chunk_bytes.");
  }
  check(buffer.Reserve(size), kAllocate);
}

bool ColumnBuffer::has_offsets() const {
  return holds_bytes(kind_) || kind_ == Kind::kList || kind_ == Kind::kMap;
}

std::int32_t ColumnBuffer::end_offset() const { return values_.data_as<std::int32_t>()[length_]; }

void ColumnBuffer::pad_to(std::int64_t length) {
  if (length <= length_) return;
  if (!nulls_.empty() && nulls_.back().second == length_) {
    nulls_.back().second = length;
  } else {
    nulls_.emplace_back(length_, length);
  }
  if (has_offsets()) {
    for (const std::int32_t offset = end_offset(); length_ < length;) append(offset);
  } else if (const std::int64_t size = (length - length_) * row_width(kind_); size > 0) {
    reserve(values_, size);
    values_.UnsafeAppend(size, 0);
  }
  length_ = length;
}

void ColumnBuffer::truncate(std::int64_t length) {
  if (length >= length_) return;
  length_ = length;
  values_.Rewind((length + (has_offsets() ? 1 : 0)) * row_width(kind_));
  if (holds_bytes(kind_)) bytes_.Rewind(end_offset());
  while (!nulls_.empty() && nulls_.back().first >= length) nulls_.pop_back();
  if (!nulls_.empty()) nulls_.back().second = std::min(nulls_.back().second, length);
}

std::shared_ptr<arrow::Buffer> ColumnBuffer::finish_validity(std::int64_t& null_count) {
  if (nulls_.empty()) return nullptr;
  auto bitmap = check(arrow::AllocateEmptyBitmap(length_), kAllocate);
  arrow::bit_util::SetBitsTo(bitmap->mutable_data(), 0, length_, true);
  for (const auto& [begin, end] : nulls_) {
    arrow::bit_util::SetBitsTo(bitmap->mutable_data(), begin, end - begin, false);
    null_count += end - begin;
  }
  return bitmap;
}

std::shared_ptr<arrow::ArrayData> ColumnBuffer::finish(std::shared_ptr<arrow::DataType> type) {
  std::int64_t null_count = 0;
  arrow::BufferVector buffers = {finish_validity(null_count)};
  if (kind_ == Kind::kBoolean) {
    const std::span<const std::uint8_t> flags(values_.data(), length_);
    buffers.push_back(check(arrow::internal::BytesToBits(flags), kAllocate));
  } else if (kind_ != Kind::kStruct) {
    buffers.push_back(check(values_.Finish(), kAllocate));
  }
  if (holds_bytes(kind_)) buffers.push_back(check(bytes_.Finish(), kAllocate));
  auto data = arrow::ArrayData::Make(std::move(type), length_, std::move(buffers), null_count);
  *this = ColumnBuffer(kind_);
  return data;
}

}  // namespace skippr

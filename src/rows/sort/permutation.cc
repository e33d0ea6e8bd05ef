#include "rows/sort/permutation.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include "io/arrow_status.h"

namespace skippr {
namespace {

constexpr std::string_view kPermute = "sort rows";

using Parts = arrow::ArrayDataVector;
using Places = std::span<const std::uint32_t>;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

/// Clearing it brings it into the cache, far sooner than scattered writes would.
BufferPtr allocate(std::size_t bytes) {
  BufferPtr buffer = check(arrow::AllocateBuffer(static_cast<std::int64_t>(bytes)), kPermute);
  std::ranges::fill(buffer->mutable_span_as<char>(), 0);
  return buffer;
}

/// Calls `visit` with each part that has rows, and their places.
void for_each_part(const Parts& parts, Places places, const auto& visit) {
  for (const auto& part : parts) {
    if (part->length > 0) visit(*part, places.first(part->length));
    places = places.subspan(part->length);
  }
}

/// A part that lacks the `buffer` has all its bits set.
BufferPtr scatter_bits(const Parts& parts, Places places, int buffer) {
  BufferPtr bitmap = check(arrow::AllocateEmptyBitmap(std::ssize(places)), kPermute);
  std::uint8_t* const out = bitmap->mutable_data();
  for_each_part(parts, places, [&](const arrow::ArrayData& part, Places own) {
    const auto* bits = part.GetValues<std::uint8_t>(buffer, 0);
    for (std::int64_t bit = part.offset; const std::uint32_t place : own) {
      const bool is_set = bits == nullptr || arrow::bit_util::GetBit(bits, bit++);
      out[place / 8] |= static_cast<std::uint8_t>(static_cast<unsigned>(is_set) << place % 8);
    }
  });
  return bitmap;
}

template <std::size_t kWidth>
BufferPtr scatter_values(const Parts& parts, Places places) {
  constexpr std::ptrdiff_t kBytesAhead = 1024;
  BufferPtr values = allocate(places.size() * kWidth);
  for_each_part(parts, places,
                [out = values->mutable_data()](const arrow::ArrayData& part, Places own) {
                  const auto* in = part.GetValues<char>(1, part.offset * std::int64_t{kWidth});
                  const char* const end = in + (own.size() * kWidth);
                  for (const std::uint32_t place : own) {
                    if (end - in > kBytesAhead) __builtin_prefetch(in + kBytesAhead);
                    std::memcpy(out + (place * kWidth), std::exchange(in, in + kWidth), kWidth);
                  }
                });
  return values;
}

/// Returns the offsets and the bytes.
template <typename Offset>
arrow::BufferVector scatter_strings(const Parts& parts, Places places) {
  const BufferPtr offsets = allocate((places.size() + 1) * sizeof(Offset));
  const std::span starts(offsets->mutable_data_as<Offset>(), places.size() + 1);
  std::int64_t total = 0;
  for_each_part(parts, places, [&](const arrow::ArrayData& part, Places own) {
    const auto* in = part.GetValues<Offset>(1);
    total += in[own.size()] - in[0];
    for (std::size_t row = 0; row < own.size(); ++row) starts[own[row] + 1] = in[row + 1] - in[row];
  });
  if (total > std::numeric_limits<Offset>::max()) {
    check(arrow::Status::CapacityError("a column is larger than 2 GB"), kPermute);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  // These may well outgrow the cache, so each place is fetched shortly before it is written.
  constexpr std::size_t kRowsAhead = 16;
  const BufferPtr bytes = check(arrow::AllocateBuffer(total), kPermute);
  for_each_part(parts, places,
                [starts, out = bytes->mutable_data()](const arrow::ArrayData& part, Places own) {
                  const auto* in = part.GetValues<Offset>(1);
                  const auto* text = part.GetValues<std::uint8_t>(2, 0);
                  for (std::size_t row = 0; row < own.size(); ++row) {
                    if (row + kRowsAhead < own.size()) {
                      const std::uint32_t later = own[row + kRowsAhead];
                      __builtin_prefetch(out + starts[later + 1], /*rw=*/1);
                    }
                    std::copy(text + in[row], text + in[row + 1], out + starts[own[row]]);
                  }
                });
  return {offsets, bytes};
}

std::shared_ptr<arrow::Array> concatenate(const Parts& parts) {
  arrow::ArrayVector arrays;
  for (const auto& part : parts) arrays.push_back(arrow::MakeArray(part));
  return check(arrow::Concatenate(arrays), kPermute);
}

}  // namespace

Permutation::Permutation(std::shared_ptr<arrow::Array> order) : order_(std::move(order)) {
  const Places rows(order_->data()->GetValues<std::uint32_t>(1), order_->length());
  if (std::ranges::is_sorted(rows)) return;
  places_.resize(rows.size());
  for (std::uint32_t place = 0; const std::uint32_t row : rows) places_[row] = place++;
}

std::shared_ptr<arrow::ArrayData> Permutation::apply(const Parts& parts) const {
  if (places_.empty()) return concatenate(parts)->data();
  const std::shared_ptr<arrow::DataType>& type = parts.front()->type;
  arrow::BufferVector buffers(1);
  Parts members;
  using Id = arrow::Type;
  switch (type->id()) {
    case Id::BOOL: buffers.push_back(scatter_bits(parts, places_, 1)); break;
    case Id::INT32:
    case Id::DATE32:
    case Id::FLOAT: buffers.push_back(scatter_values<4>(parts, places_)); break;
    case Id::INT64:
    case Id::TIME64:
    case Id::TIMESTAMP:
    case Id::DOUBLE: buffers.push_back(scatter_values<8>(parts, places_)); break;
    case Id::DECIMAL128: buffers.push_back(scatter_values<16>(parts, places_)); break;
    case Id::STRING:
    case Id::BINARY: buffers.append_range(scatter_strings<std::int32_t>(parts, places_)); break;
    case Id::LARGE_BINARY:
      buffers.append_range(scatter_strings<std::int64_t>(parts, places_));
      break;
    case Id::STRUCT:
      for (int member = 0; member < type->num_fields(); ++member) {
        Parts values;
        for (const auto& part : parts)
          values.push_back(part->child_data[member]->Slice(part->offset, part->length));
        members.push_back(apply(values));
      }
      break;
    default:
      const auto unchecked = arrow::compute::TakeOptions::NoBoundsCheck();
      return check(arrow::compute::Take(*concatenate(parts), *order_, unchecked), kPermute)->data();
  }
  std::int64_t nulls = 0;
  for (const auto& part : parts) nulls += part->GetNullCount();
  if (nulls > 0) buffers[0] = scatter_bits(parts, places_, 0);
  return arrow::ArrayData::Make(type, order_->length(), std::move(buffers), std::move(members),
                                nulls);
}

}  // namespace skippr

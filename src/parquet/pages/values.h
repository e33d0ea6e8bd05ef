// How each of Parquet's physical types is read from Arrow, and written plain.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>

#include "parquet/pages/shredder.h"

namespace skippr::pages {

// Each reader is made from the Picks of a leaf and its width in Parquet, if that is fixed. size()
// and put() give a value's plain encoding.

/// With a stride, the low words of decimals.
template <typename T, std::size_t kStride = sizeof(T)>
struct Numbers {
  using Value = T;

  Numbers(const Picks& picks, int /*width*/)
      : bytes(picks.leaf->GetValues<char>(1, picks.base * std::int64_t{kStride})) {}

  T operator[](std::int32_t place) const {
    T value;
    std::memcpy(&value, bytes + (place * kStride), sizeof value);
    return value;
  }
  static std::size_t size(T /*value*/, int /*width*/) { return sizeof(T); }
  static void put(char* out, T value, int /*width*/) { std::memcpy(out, &value, sizeof value); }

  const char* bytes;
};

/// A byte each, until their page is packed.
struct Booleans {
  using Value = std::uint8_t;

  Booleans(const Picks& picks, int /*width*/)
      : bits(picks.leaf->GetValues<std::uint8_t>(1, 0)), base(picks.base) {}

  Value operator[](std::int32_t place) const { return arrow::bit_util::GetBit(bits, base + place); }
  static std::size_t size(Value /*value*/, int /*width*/) { return 1; }
  static void put(char* out, Value value, int /*width*/) { *out = static_cast<char>(value); }

  const std::uint8_t* bits;
  std::int64_t base;
};

/// Big-endian, in as few bytes as their precision needs.
struct WideDecimals : Numbers<__int128> {
  using Numbers::Numbers;

  static std::size_t size(__int128 /*value*/, int width) { return width; }
  static void put(char* out, __int128 value, int width) {
    const auto* low_first = reinterpret_cast<const char*>(&value);
    std::reverse_copy(low_first, low_first + width, out);
  }
};

struct Strings {
  using Value = std::string_view;

  Strings(const Picks& picks, int /*width*/)
      : offsets(picks.leaf->GetValues<std::int32_t>(1, picks.base)),
        bytes(picks.leaf->GetValues<char>(2, 0)) {}

  Value operator[](std::int32_t place) const {
    return {bytes + offsets[place], bytes + offsets[place + 1]};
  }
  static std::size_t size(Value value, int /*width*/) {
    return sizeof(std::uint32_t) + value.size();
  }
  static void put(char* out, Value value, int /*width*/) {
    const auto length = static_cast<std::uint32_t>(value.size());
    std::memcpy(out, &length, sizeof length);
    value.copy(out + sizeof length, length);
  }

  const std::int32_t* offsets;
  const char* bytes;
};

struct FixedStrings {
  using Value = std::string_view;

  FixedStrings(const Picks& picks, int width)
      : bytes(picks.leaf->GetValues<char>(1, picks.base * width)), length(width) {}

  Value operator[](std::int32_t place) const { return {bytes + (place * length), length}; }
  static std::size_t size(Value value, int /*width*/) { return value.size(); }
  static void put(char* out, Value value, int /*width*/) { value.copy(out, value.size()); }

  const char* bytes;
  std::size_t length;
};

/// A value that outlasts its array.
template <typename Value>
using Kept = std::conditional_t<std::is_same_v<Value, std::string_view>, std::string, Value>;

static_assert(std::endian::native == std::endian::little);

}  // namespace skippr::pages

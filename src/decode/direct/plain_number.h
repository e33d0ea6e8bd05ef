#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "decode/columns/column.h"
#include "decode/values/exact_double.h"
#include "decode/vectors/blocks.h"

namespace skippr {

/// A number in JSON's grammar with no more than 19 digits that count. It needs AVX2.
class PlainNumber {
 public:
  /// A scan looks at no more characters than this.
  static constexpr std::size_t kMaxScanned = 40;

  // These read the number at `at`, and return where it stops, or null. What follows is not judged.

  const char* scan_whole(const char* at) {
    at = take_sign(at);
    const int size = std::countr_one(blocks::Avx2::find_digits_in_half(at));
    return take_digits(at, size, size) ? at + size : nullptr;
  }

  const char* scan(const char* at, char point) {
    at = take_sign(at);
    const std::uint64_t digits = blocks::Avx2::find_digits_in_half(at);
    const int whole = std::countr_one(digits);
    is_whole_ = at[whole] != point;
    const int size = is_whole_ ? whole : std::countr_one(digits | (digits + 1));
    places_ = is_whole_ ? 0 : size - whole - 1;
    if (size == whole + 1 || !take_digits(at, size, whole)) return nullptr;
    return (at[size] | 0x20) == 'e' ? take_exponent(at + size + 1) : at + size;
  }

  /// It has neither a point nor an exponent.
  bool is_whole() const { return is_whole_; }

  // These do nothing and return false unless the column takes the number as it is.

  bool append_to_longs(Column& column) const {
    if (digits_ > kAlwaysExact && (digits_ > INT64_MAX || !column.field->beyond_double))
      return false;
    const std::uint64_t sign = 0 - is_negative_;
    column.buffer.append((digits_ ^ sign) - sign);
    return true;
  }

  bool append_to_doubles(Column& column) const {
    // A whole number is a long first, so it must be exact, and has no negative zero.
    const double magnitude = exact_double(digits_, places_);
    if (magnitude < 0 || (is_whole_ && (digits_ > kAlwaysExact || digits_ < is_negative_)))
      return false;
    column.buffer.append(std::bit_cast<std::uint64_t>(magnitude) | is_negative_ << 63U);
    return true;
  }

 private:
  static constexpr std::uint64_t kAlwaysExact = std::uint64_t{1} << 53U;
  static constexpr int kLane = 16;

  const char* take_sign(const char* at) {
    is_negative_ = *at == '-' ? 1 : 0;
    return at + is_negative_;
  }

  /// Of `size` characters, the one at `point` is passed over if it is among them.
  bool take_digits(const char* at, int size, int point) {
    if (point == 0 || (*at == '0') + (point > 1) == 2) return false;
    if (size <= kLane) [[likely]] {
      digits_ = value_of(at, size, point);
      return true;
    }
    const int head = size - kLane;
    if (head >= kLane) return false;
    const int tail_point = point >= head ? point - head : kLane;
    const std::uint64_t high = value_of(at, head, std::min(point, head));
    const std::uint64_t scale = tail_point < kLane ? 1'000'000'000'000'000 : 10'000'000'000'000'000;
    digits_ = (high * scale) + value_of(at + head, kLane, tail_point);
    return high < 1000;
  }

  // NOLINTBEGIN(portability-simd-intrinsics)
  [[SKIPPR_AVX2]] static std::uint64_t value_of(const char* at, int size, int point) {
    // By size and point, the shuffle that moves the digits to the end of a lane of zeros.
    alignas(kLane) static constexpr auto kShuffles = [] {
      std::array<std::array<std::array<std::int8_t, kLane>, kLane + 1>, kLane + 1> shuffles{};
      for (int count = 0; count <= kLane; ++count) {
        for (int skipped = 0; skipped <= count; ++skipped) {
          auto& shuffle = shuffles[count][skipped];
          shuffle.fill(-1);
          for (int from = count - 1, to = kLane; from >= 0; --from) {
            if (from != skipped) shuffle[--to] = static_cast<std::int8_t>(from);
          }
        }
      }
      return shuffles;
    }();
    const __m128i text = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const __m128i ones =
        _mm_shuffle_epi8(text & _mm_set1_epi8(0x0f),
                         _mm_load_si128(reinterpret_cast<const __m128i*>(&kShuffles[size][point])));
    const __m128i twos = _mm_maddubs_epi16(ones, _mm_set1_epi16(1 << 8 | 10));
    const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
    const std::uint64_t eights = _mm_cvtsi128_si64(
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10'000)));
    return ((eights & 0xffff'ffffU) * 100'000'000) + (eights >> 32U);
  }
  // NOLINTEND(portability-simd-intrinsics)

  const char* take_exponent(const char* at) {
    const int sign = *at == '-' ? -1 : 1;
    const char* const first = at + (*at == '-' || *at == '+' ? 1 : 0);
    int power = 0;
    for (at = first; at != first + 3 && *at >= '0' && *at <= '9'; ++at) {
      power = (power * 10) + (*at - '0');
    }
    places_ -= sign * power;
    is_whole_ = false;
    return at != first ? at : nullptr;
  }

  /// The number is digits_ / 10^places_.
  std::uint64_t digits_ = 0;
  int places_ = 0;
  /// 1 or 0.
  std::uint64_t is_negative_ = 0;
  bool is_whole_ = true;
};

}  // namespace skippr

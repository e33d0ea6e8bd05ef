#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <emmintrin.h>

namespace skippr {

/// Searches the first 64 characters of a text at once. Every x86-64 processor has SSE2.
class TextBlock {
 public:
  static constexpr std::size_t kSize = 64;

  /// A shorter text is padded with zeros.
  explicit TextBlock(std::string_view text) {
    if (text.size() >= kSize) [[likely]] {
      text.copy(characters_.data(), kSize);
    } else {
      characters_.fill(0);
      text.copy(characters_.data(), text.size());
    }
  }

  /// A bit for each character that is one of `wanted`, the lowest for the first.
  [[gnu::always_inline]] std::uint64_t find(auto... wanted) const {
    // NOLINTBEGIN(portability-simd-intrinsics)
    const auto part = [&](std::size_t at) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&characters_[at]));
      const int found = _mm_movemask_epi8((_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...));
      return static_cast<std::uint64_t>(found) << at;
    };
    // NOLINTEND(portability-simd-intrinsics)
    return part(0) | part(16) | part(32) | part(48);
  }

 private:
  std::array<char, kSize> characters_;
};

}  // namespace skippr

// Searches of 64 characters at once, in each width of vector. A result has a bit for each
// character, the lowest for the first.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <immintrin.h>

#include "decode/values/words.h"
#include "decode/vectors/level.h"

namespace skippr::blocks {

inline constexpr std::size_t kSize = 64;

using Block = std::array<char, kSize>;

/// The block that `text` starts with. A short one is copied to `spare`, with zeros after it.
inline const char* first_of(std::string_view text, Block& spare) {
  if (text.size() >= kSize) [[likely]] {
    return text.data();
  }
  spare.fill(0);
  text.copy(spare.data(), text.size());
  return spare.data();
}

// NOLINTBEGIN(portability-simd-intrinsics)

struct Sse2 {
  static std::uint64_t find(const char* block, char wanted) {
    return join(block, [&](__m128i bytes) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)); });
  }

  static std::uint64_t find_digits(const char* block) {
    return join(block, [](__m128i bytes) {
      return _mm_cmpgt_epi8(bytes, _mm_set1_epi8('0' - 1)) &
             _mm_cmplt_epi8(bytes, _mm_set1_epi8('9' + 1));
    });
  }

  /// As words::toggled(), from off.
  static std::uint64_t toggled(std::uint64_t flips) { return words::toggled(flips, false); }

  /// Writes `base` plus the place of each set bit, and returns the end. It may spoil kSize places.
  static std::int32_t* list(std::uint64_t bits, std::int32_t base, std::int32_t* out) {
    std::int32_t* const end = out + std::popcount(bits);
    // Whole groups are easier to predict than single bits.
    while (bits != 0) {
      for (int index = 0; index < 8; ++index, bits &= bits - 1)
        *out++ = base + std::countr_zero(bits);
    }
    return end;
  }

 private:
  static std::uint64_t join(const char* block, auto test) {
    const auto part = [&](std::size_t at) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + at));
      return static_cast<std::uint64_t>(_mm_movemask_epi8(test(bytes))) << at;
    };
    return part(0) | part(16) | part(32) | part(48);
  }
};

struct Avx2 : Sse2 {
  [[SKIPPR_AVX2]] static std::uint64_t find(const char* block, char wanted) {
    return find_in_half(block, wanted) | find_in_half(block + 32, wanted) << 32U;
  }

  [[SKIPPR_AVX2]] static std::uint64_t find_digits(const char* block) {
    return find_digits_in_half(block) | find_digits_in_half(block + 32) << 32U;
  }

  [[SKIPPR_AVX2]] static std::uint64_t toggled(std::uint64_t flips) {
    const __m128i word = _mm_cvtsi64_si128(static_cast<std::int64_t>(flips));
    return _mm_cvtsi128_si64(_mm_clmulepi64_si128(word, _mm_set1_epi8(-1), 0));
  }

  // These search 32 characters.

  [[SKIPPR_AVX2]] static std::uint64_t find_in_half(const char* half, char wanted) {
    return bits_of(_mm256_cmpeq_epi8(load(half), _mm256_set1_epi8(wanted)));
  }

  [[SKIPPR_AVX2]] static std::uint64_t find_digits_in_half(const char* half) {
    // This makes the digits the ten least of signed bytes.
    const __m256i moved = _mm256_add_epi8(load(half), _mm256_set1_epi8(0x80 - '0'));
    return bits_of(_mm256_cmpgt_epi8(_mm256_set1_epi8(-0x80 + 10), moved));
  }

  /// Quotes, backslashes and control characters.
  [[SKIPPR_AVX2]] static std::uint64_t find_json_marks_in_half(const char* half) {
    const __m256i bytes = load(half);
    return bits_of(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')) |
                   _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')) |
                   _mm256_cmpeq_epi8(bytes, _mm256_min_epu8(bytes, _mm256_set1_epi8(' ' - 1))));
  }

  /// The characters that the two have in common.
  [[SKIPPR_AVX2]] static std::uint64_t compare_halves(const char* a, const char* b) {
    return bits_of(_mm256_cmpeq_epi8(load(a), load(b)));
  }

  [[SKIPPR_AVX2]] static void copy_half(const char* half, void* out) {
    _mm256_storeu_si256(static_cast<__m256i*>(out), load(half));
  }

 private:
  [[SKIPPR_AVX2]] static __m256i load(const char* half) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(half));
  }

  [[SKIPPR_AVX2]] static std::uint64_t bits_of(__m256i flags) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(flags));
  }
};

struct Avx512 : Avx2 {
  [[SKIPPR_AVX512]] static std::uint64_t find(const char* block, char wanted) {
    return as_word(_mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(wanted)));
  }

  [[SKIPPR_AVX512]] static std::uint64_t find_digits(const char* block) {
    const __m512i values = _mm512_sub_epi8(_mm512_loadu_si512(block), _mm512_set1_epi8('0'));
    return as_word(_mm512_cmplt_epu8_mask(values, _mm512_set1_epi8(10)));
  }

  [[SKIPPR_AVX512]] static std::int32_t* list(std::uint64_t bits, std::int32_t base,
                                              std::int32_t* out) {
    static constexpr auto kPlaces = [] {
      std::array<std::uint8_t, kSize> places{};
      for (std::uint8_t next = 0; std::uint8_t& place : places) place = next++;
      return places;
    }();
    constexpr __mmask16 kAll = 0xffff;
    __m512i places = _mm512_maskz_compress_epi8(bits, _mm512_loadu_si512(kPlaces.data()));
    const int count = std::popcount(bits);
    int done = 0;
    do {
      const __m512i wide =
          _mm512_maskz_cvtepu8_epi32(kAll, _mm512_maskz_extracti32x4_epi32(0xf, places, 0));
      _mm512_storeu_si512(out + done, _mm512_add_epi32(wide, _mm512_set1_epi32(base)));
      places = _mm512_maskz_alignr_epi32(kAll, places, places, 4);
    } while ((done += 16) < count);
    return out + count;
  }

 private:
  /// Otherwise the compiler does what follows in mask registers, which is several times slower.
  static std::uint64_t as_word(std::uint64_t mask) {
    asm("" : "+r"(mask));
    return mask;
  }
};

// NOLINTEND(portability-simd-intrinsics)

// Flattening compiles all that `work` calls for those instructions.
[[gnu::flatten]] auto run_with_sse2(auto work) { return work(Sse2()); }
[[gnu::flatten, SKIPPR_AVX2]] auto run_with_avx2(auto work) { return work(Avx2()); }
[[gnu::flatten, SKIPPR_AVX512]] auto run_with_avx512(auto work) { return work(Avx512()); }

/// Calls `work` with the searches of that width.
auto run_with(Vectors vectors, auto work) {
  if (vectors == Vectors::kAvx512) return run_with_avx512(work);
  return vectors == Vectors::kAvx2 ? run_with_avx2(work) : run_with_sse2(work);
}

}  // namespace skippr::blocks

#include "parquet/pages/hybrid.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace skippr::pages {
namespace {

constexpr std::size_t kGroup = 8;
/// So many packed values have a header of one byte.
constexpr std::size_t kMostPacked = 63 * kGroup;
/// A shorter run would save less than the headers around it cost.
constexpr std::size_t kLeastRun = 2 * kGroup;

void append_varint(std::string& out, std::size_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

/// Fills `width` bytes at `out`, and may spoil up to 16.
template <typename T>
inline void pack_group(char* out, const T* values, unsigned width) {
  const auto half = [&](const T* four) {
    return std::uint64_t{four[0]} | std::uint64_t{four[1]} << width |
           std::uint64_t{four[2]} << (2 * width) | std::uint64_t{four[3]} << (3 * width);
  };
  const auto bits = half(values) | static_cast<unsigned __int128>(half(values + 4)) << (4 * width);
  std::memcpy(out, &bits, sizeof bits);
}

template <typename T>
void pack(std::string& out, std::span<const T> values, unsigned width) {
  const std::size_t start = out.size();
  const std::size_t end = start + ((values.size() + kGroup - 1) / kGroup * width);
  out.resize_and_overwrite(end + sizeof(__int128), [&](char* bytes, std::size_t /*room*/) {
    for (bytes += start; values.size() >= kGroup; values = values.subspan(kGroup), bytes += width) {
      pack_group(bytes, values.data(), width);
    }
    std::array<T, kGroup> last{};
    std::ranges::copy(values, last.begin());
    pack_group(bytes, last.data(), width);
    return end;
  });
}

/// How many values at the start are equal, if that makes a run; else 0.
template <typename T>
inline std::size_t run_at(std::span<const T> values) {
  if (values.size() < kLeastRun) return 0;
  constexpr std::size_t kPerWord = sizeof(std::uint64_t) / sizeof(T);
  const std::uint64_t repeated = ~std::uint64_t{0} / std::numeric_limits<T>::max() * values[0];
  std::size_t count = 0;
  for (; count + kPerWord <= values.size(); count += kPerWord) {
    std::uint64_t word = 0;
    std::memcpy(&word, &values[count], sizeof word);
    if (word == repeated) continue;
    count += std::countr_zero(word ^ repeated) / (8 * sizeof(T));
    return count >= kLeastRun ? count : 0;
  }
  while (count < values.size() && values[count] == values[0]) ++count;
  return count;
}

template <typename T>
void encode(std::string& out, std::span<const T> values, unsigned width) {
  while (!values.empty()) {
    std::size_t count = run_at(values);
    if (count > 0) {
      append_varint(out, count << 1U);
      out.append(reinterpret_cast<const char*>(values.data()), (width + 7) / 8);
    } else {
      do {
        count = std::min(count + kGroup, values.size());
      } while (count < std::min(kMostPacked, values.size()) && run_at(values.subspan(count)) == 0);
      append_varint(out, (count + kGroup - 1) / kGroup << 1U | 1U);
      pack(out, values.first(count), width);
    }
    values = values.subspan(count);
  }
}

}  // namespace

void append_hybrid(std::string& out, std::span<const std::uint8_t> values, int width) {
  encode(out, values, width);
}

void append_hybrid(std::string& out, std::span<const std::uint16_t> values, int width) {
  encode(out, values, width);
}

void append_packed(std::string& out, std::span<const std::uint8_t> values, int width) {
  pack(out, values, width);
}

}  // namespace skippr::pages

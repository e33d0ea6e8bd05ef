// Eight characters at a time, in one 64-bit word whose lowest byte is the first.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace skippr::words {

/// `byte` in every place.
constexpr std::uint64_t all(std::uint8_t byte) { return 0x0101'0101'0101'0101U * byte; }

template <typename Word = std::uint64_t>
std::uint64_t load(const char* text) {
  Word word;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// From one to eight characters, at the start of a word. It reads nothing beyond them.
inline std::uint64_t load_short(std::string_view text) {
  const std::size_t size = text.size();
  if (size >= 4) {
    return load<std::uint32_t>(text.begin()) | load<std::uint32_t>(text.end() - 4)
                                                   << 8 * (size - 4);
  }
  const auto at = [&](std::size_t index) {
    return load<std::uint8_t>(text.begin() + index) << 8 * index;
  };
  return at(0) | at(size / 2) | at(size - 1);
}

/// The top bit of each byte that is more than 9.
constexpr std::uint64_t over_nine(std::uint64_t word) {
  return (((word & all(0x7f)) + all(0x7f - 9)) | word) & all(0x80);
}

/// Of a word of digits' values, gives each byte the number that it makes with the next.
constexpr std::uint64_t pairs(std::uint64_t digits) { return (digits * 10) + (digits >> 8U); }

/// The number that the values of eight digits make.
constexpr std::uint64_t number(std::uint64_t digits) {
  const std::uint64_t twos = pairs(digits) & 0x00ff'00ff'00ff'00ffU;
  const std::uint64_t fours = ((twos * 100) + (twos >> 16U)) & 0x0000'ffff'0000'ffffU;
  return ((fours * 10'000) + (fours >> 32U)) & 0xffff'ffffU;
}

/// Of a word of single bits: the state of a switch after each, where a set bit flips it.
constexpr std::uint64_t toggled(std::uint64_t flips, bool was_on) {
  flips ^= flips << 1U;
  flips ^= flips << 2U;
  flips ^= flips << 4U;
  flips ^= flips << 8U;
  flips ^= flips << 16U;
  flips ^= flips << 32U;
  return was_on ? ~flips : flips;
}

}  // namespace skippr::words

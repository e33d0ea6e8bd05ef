#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>

namespace skippr {

/// Any decimal number of this many digits survives a trip through a normal double.
inline constexpr int kSafeDigits = 15;

/// Those up to 1e22 are exact.
inline constexpr std::array kPowersOfTen = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,
                                            1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17,
                                            1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24};

/// The double that prints back as digits / 10^places. Negative if there is none, or no quick proof.
inline double exact_double(std::uint64_t digits, int places) {
  constexpr double kUnproven = -1;
  const auto whole = static_cast<double>(static_cast<std::int64_t>(digits));
  if (digits < 1'000'000'000'000'000) {
    // Both operands are exact, so the one operation rounds correctly.
    if (places >= 0) return places <= 22 ? whole / kPowersOfTen[places] : kUnproven;
    return places >= -22 ? whole * kPowersOfTen[-places] : kUnproven;
  }
  static constexpr auto kPowersOfFive = [] {
    std::array<std::int64_t, kPowersOfTen.size()> powers{1};
    for (std::size_t at = 1; at < powers.size(); ++at) powers[at] = powers[at - 1] * 5;
    return powers;
  }();
  if (digits >= 100'000'000'000'000'000 || places < 0 || places >= std::ssize(kPowersOfTen)) {
    return kUnproven;
  }

  // Here the quotient may be off by a double or two. Distances are counted in units of which the
  // gap between doubles has 5^places. That makes them whole numbers, and so small that it does no
  // harm if their terms wrap around.
  constexpr std::uint64_t kLeadingBit = std::uint64_t{1} << 52U;
  const auto guess = std::bit_cast<std::uint64_t>(whole / kPowersOfTen[places]);
  const std::uint64_t fraction = guess & (kLeadingBit - 1);
  const int shift = 1075 - static_cast<int>(guess >> 52U) - places;
  // The gap changes at a power of two.
  if (shift < 0 || fraction < 2 || fraction > kLeadingBit - 3) return kUnproven;
  const std::int64_t gap = kPowersOfFive[places];
  const std::int64_t half = gap / 2;
  auto error = static_cast<std::int64_t>((digits << shift) - ((fraction | kLeadingBit) * gap));
  const std::int64_t step = (error > half ? 1 : 0) - (error < -half ? 1 : 0);
  error -= step * gap;

  // It prints back if no number with as many digits is closer to it, and none with fewer rounds to
  // it.
  const std::int64_t last_place = std::int64_t{1} << shift;
  const std::int64_t above_shorter = (static_cast<std::int64_t>(digits % 10) * last_place) - error;
  const bool is_closest = 2 * std::abs(error) < std::min(gap, last_place);
  const bool is_shortest = std::min(above_shorter, (10 * last_place) - above_shorter) > half;
  return is_closest && is_shortest ? std::bit_cast<double>(guess + step) : kUnproven;
}

}  // namespace skippr

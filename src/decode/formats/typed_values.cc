#include "decode/formats/typed_values.h"

#include <array>

#include <fmt/format.h>

#include "base/time.h"

namespace skippr {
namespace {

/// From "000" to "999", in static storage.
std::string_view three_digits(std::int64_t number) {
  static constexpr auto kDigits = [] {
    std::array<std::array<char, 3>, 1000> digits{};
    for (int n = 0; n < 1000; ++n) {
      digits[n] = {static_cast<char>('0' + (n / 100)), static_cast<char>('0' + (n / 10 % 10)),
                   static_cast<char>('0' + (n % 10))};
    }
    return digits;
  }();
  return {kDigits[number].data(), kDigits[number].size()};
}

}  // namespace

Type decimal_or_text(int precision, int scale) {
  const bool fits = precision <= kMaxDecimalPrecision && scale >= 0 && scale <= precision;
  return fits ? Type::decimal(precision, scale) : Type{Kind::kString};
}

bool set_ticks(Node& node, std::int64_t ticks, arrow::TimeUnit::type unit) {
  if (unit == arrow::TimeUnit::NANO) {
    node.integer = floor_divide(ticks, 1000);
    node.lossy = ticks % 1000 != 0;
    if (node.lossy) node.text = three_digits(((ticks % 1000) + 1000) % 1000);
    return true;
  }
  constexpr std::array<std::int64_t, 3> kMicrosPerTick = {kMicrosPerSecond, 1000, 1};
  if (!__builtin_mul_overflow(ticks, kMicrosPerTick[unit], &node.integer)) return true;
  node.type = {Kind::kLong};
  node.integer = ticks;
  return false;
}

std::string format_seconds(std::int64_t ticks, arrow::TimeUnit::type unit) {
  constexpr std::array<std::uint64_t, 4> kTicksPerSecond = {1, 1000, 1'000'000, 1'000'000'000};
  const std::uint64_t per_second = kTicksPerSecond[unit];
  const std::uint64_t size = ticks < 0 ? 0 - static_cast<std::uint64_t>(ticks) : ticks;
  return fmt::format("{}{}.{:09}", ticks < 0 ? "-" : "", size / per_second,
                     size % per_second * (kTicksPerSecond.back() / per_second));
}

}  // namespace skippr

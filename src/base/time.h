#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skippr {

inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

enum class TimeUnit : std::uint8_t { kYear, kMonth, kDay, kHour };

/// "year", "month", "day" or "hour", and its inverse.
std::string_view name_of(TimeUnit unit);
std::optional<TimeUnit> parse_time_unit(std::string_view name);

/// Wall-clock time since the Unix epoch.
std::int64_t now_micros();
std::int64_t now_millis();

/// Division that rounds down for negative numbers too. `divisor` is positive.
constexpr std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

/// "2031-03-04" for days since the epoch.
std::string format_date(std::int64_t days);

/// "09:30:00.25" for ticks since midnight, with no trailing zeros in the fraction.
std::string format_time(std::int64_t ticks, std::int64_t ticks_per_second = kMicrosPerSecond);

/// "2031-03-04T09:30:00.25" for ticks since the epoch. The caller adds any zone.
std::string format_timestamp(std::int64_t ticks, std::int64_t ticks_per_second = kMicrosPerSecond);

}  // namespace skippr

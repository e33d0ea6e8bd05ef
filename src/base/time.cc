#include "base/time.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <fmt/compile.h>
#include <fmt/format.h>

namespace skippr {
namespace {

/// In the order of TimeUnit.
constexpr auto kTimeUnits = std::to_array<std::string_view>({"year", "month", "day", "hour"});

}  // namespace

std::string_view name_of(TimeUnit unit) { return kTimeUnits.at(std::to_underlying(unit)); }

std::optional<TimeUnit> parse_time_unit(std::string_view name) {
  const auto* found = std::ranges::find(kTimeUnits, name);
  if (found == kTimeUnits.end()) return std::nullopt;
  return static_cast<TimeUnit>(found - kTimeUnits.begin());
}

std::int64_t now_micros() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

std::int64_t now_millis() { return now_micros() / 1000; }

std::string format_date(std::int64_t days) {
  // std::chrono's years end at 32767, so whole 400-year cycles are set aside first.
  constexpr std::int64_t kDaysPerCycle = 146'097;
  const std::int64_t cycles = floor_divide(days, kDaysPerCycle);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days - (cycles * kDaysPerCycle)))};
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}"),
                     static_cast<int>(date.year()) + (cycles * 400),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string format_time(std::int64_t ticks, std::int64_t ticks_per_second) {
  const std::int64_t seconds = ticks / ticks_per_second;
  std::string text = fmt::format(FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600,
                                 seconds / 60 % 60, seconds % 60);
  if (const std::int64_t fraction = ticks % ticks_per_second; fraction != 0) {
    text += '.' + std::to_string(ticks_per_second + fraction).substr(1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

std::string format_timestamp(std::int64_t ticks, std::int64_t ticks_per_second) {
  const std::int64_t ticks_per_day = 86'400 * ticks_per_second;
  const std::int64_t time_of_day = ((ticks % ticks_per_day) + ticks_per_day) % ticks_per_day;
  return format_date(floor_divide(ticks, ticks_per_day)) + 'T' +
         format_time(time_of_day, ticks_per_second);
}

}  // namespace skippr

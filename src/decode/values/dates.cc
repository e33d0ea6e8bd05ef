#include "decode/values/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "decode/values/notation.h"
#include "decode/values/numbers.h"
#include "decode/values/words.h"

namespace skippr {
namespace {

/// Takes the parts of a date and time from the front of a text.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : at_(text.begin()), end_(text.end()) {}

  /// `2031-03-04`
  bool iso_date() {
    if (end_ - at_ < 10) return false;
    // What is left of a digit is its value, and of a separator nothing.
    const std::uint64_t date = words::load(at_) ^ words::load("0000-00-");
    const std::uint64_t day =
        words::load<std::uint16_t>(at_ + 8) ^ words::load<std::uint16_t>("00");
    if (((date & 0xff00'00ff'0000'0000U) | words::over_nine(date) | words::over_nine(day)) != 0) {
      return false;
    }
    year_ = (two_digits(date, 0) * 100) + two_digits(date, 2);
    month_ = two_digits(date, 5);
    day_ = two_digits(day, 0);
    at_ += 10;
    return true;
  }

  /// `T09:30:15`, which nearly every time begins with. If it does not, takes nothing.
  bool usual_start() {
    if (end_ - at_ < 9 || (*at_ != 'T' && *at_ != ' ')) return false;
    const std::uint64_t time = words::load(at_ + 1) ^ words::load("00:00:00");
    if (((time & 0x0000'ff00'00ff'0000U) | words::over_nine(time)) != 0) return false;
    hour_ = two_digits(time, 0);
    minute_ = two_digits(time, 3);
    second_ = two_digits(time, 6);
    at_ += 9;
    return has_time_ = true;
  }

  /// Nothing, or `T09:30[:15[.25]][Z|+01:00]`, with a space for the T if need be.
  bool iso_time() {
    if (at_ == end_) return true;
    if (usual_start()) return after_second() && zone();
    return (take('T') || take(' ') || take('t')) && digits(2, hour_) && after_hour() && zone();
  }

  /// The same as people write it: `9:30 PM`.
  bool casual_time() {
    if (at_ == end_) return true;
    if (has_time_ || !(take(' ') || take('T')) || !short_number(hour_) || !after_hour())
      return false;
    meridiem();
    return zone();
  }

  bool time_of_day(Node& node) {
    if (!short_number(hour_) || !after_hour()) return false;
    meridiem();
    year_ = 1970;
    month_ = day_ = 1;
    if (!finish(node)) return false;
    node.type = {Kind::kTime};
    return true;
  }

  std::optional<NumericDate> numeric_date() {
    const char* const start = at_;
    NumericDate date;
    if (!short_number(date.first) || at_ == end_) return std::nullopt;
    date.separator = *at_++;
    if (!std::string_view("/.-").contains(date.separator) || !short_number(date.second) ||
        !take(date.separator)) {
      return std::nullopt;
    }
    const bool is_full_width = at_ - start == std::ssize(std::string_view("25/03/"));
    date.padding = std::min(date.first, date.second) < 10 ? '0' : Notation::kOpen;
    if (!is_full_width) date.padding = '1';
    date.year_digits = digits(4, date.year) ? 4 : 2;
    if (date.year_digits == 2 && !digits(2, date.year)) return std::nullopt;
    return at_ == end_ || take(' ') || take('T') ? std::optional(date) : std::nullopt;
  }

  bool follow(std::string_view format) {
    for (std::size_t index = 0; index < format.size(); ++index) {
      if (!(format[index] == '%' ? directive(format[++index]) : take(format[index]))) return false;
    }
    return true;
  }

  /// Fills `node` if all the text was used and names a real moment.
  bool finish(Node& node) const {
    const std::chrono::year_month_day date{std::chrono::year(year_), std::chrono::month(month_),
                                           std::chrono::day(day_)};
    int hour = hour_;
    if (half_day_ >= 0) hour = hour >= 1 && hour <= 12 ? (hour % 12) + (half_day_ * 12) : 24;
    if (at_ != end_ || !is_real_date(date) || hour > 23 || minute_ > 59 || second_ > 59) {
      return false;
    }
    const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    if (!has_time_) {
      node.type = {Kind::kDate};
      node.integer = days;
      return true;
    }
    const int seconds = (((hour * 60) + minute_ - offset_minutes_) * 60) + second_;
    node.type = {has_zone_ ? Kind::kTimestampTz : Kind::kTimestamp};
    node.integer = (days * kMicrosPerDay) + (seconds * kMicrosPerSecond) + micros_;
    node.lossy = cut_;
    return true;
  }

 private:
  static int two_digits(std::uint64_t values, unsigned place) {
    return static_cast<int>(words::pairs(values) >> 8 * place & 0xffU);
  }

  /// The calendar's own test branches on the day, which is hard to predict.
  bool is_real_date(std::chrono::year_month_day date) const {
    static constexpr auto kDays =
        std::to_array<std::uint8_t>({0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31});
    return year_ != 0 && month_ <= 12 && day_ != 0 && (day_ <= kDays[month_] || date.ok());
  }

  bool take(char expected) {
    if (at_ == end_ || *at_ != expected) return false;
    ++at_;
    return true;
  }

  bool take_word(std::string_view word) {
    if (!equals_ignoring_case(std::string_view(at_, end_).substr(0, word.size()), word))
      return false;
    at_ += word.size();
    return true;
  }

  bool digits(int count, int& value) {
    if (end_ - at_ < count) return false;
    int result = 0;
    for (int index = 0; index < count; ++index) {
      if (!is_digit(at_[index])) return false;
      result = (result * 10) + (at_[index] - '0');
    }
    at_ += count;
    value = result;
    return true;
  }

  bool short_number(int& value) { return digits(2, value) || digits(1, value); }

  bool after_hour() {
    has_time_ = true;
    if (!take(':') || !digits(2, minute_)) return false;
    if (!take(':')) return true;
    return digits(2, second_) && after_second();
  }

  bool after_second() { return !(take('.') || take(',')) || fraction(); }

  bool fraction() {
    static constexpr std::array kWeights = {100'000, 10'000, 1000, 100, 10, 1};
    std::size_t place = 0;
    for (; at_ != end_ && is_digit(*at_); ++at_, ++place) {
      if (place < kWeights.size()) {
        micros_ += (*at_ - '0') * kWeights[place];
      } else {
        cut_ |= *at_ != '0';
      }
    }
    return place > 0;
  }

  bool meridiem() {
    if (take_word("am") || take_word(" am"))
      half_day_ = 0;
    else if (take_word("pm") || take_word(" pm"))
      half_day_ = 1;
    return half_day_ >= 0;
  }

  bool zone() {
    if (at_ == end_) return true;
    has_zone_ = true;
    if (take('Z') || take('z')) return true;
    take(' ');
    const bool west = take('-');
    if (!west && !take('+')) return take_word("utc");
    int hours = 0;
    int minutes = 0;
    if (!digits(2, hours)) return false;
    const bool has_colon = take(':');
    if (!digits(2, minutes) && has_colon) return false;
    offset_minutes_ = ((hours * 60) + minutes) * (west ? -1 : 1);
    return hours < 24 && minutes < 60;
  }

  bool month_name() {
    static constexpr auto kMonths = std::to_array<std::string_view>(
        {"january", "february", "march", "april", "may", "june", "july", "august", "september",
         "october", "november", "december"});
    for (month_ = 1; month_ <= 12; ++month_) {
      const std::string_view name = kMonths[month_ - 1];
      if (take_word(name) || take_word(name.substr(0, 3))) return true;
    }
    return false;
  }

  bool directive(char letter) {
    switch (letter) {
      case 'Y': return digits(4, year_);
      case 'y':
        if (!digits(2, year_)) return false;
        year_ += year_ < 69 ? 2000 : 1900;  // POSIX's pivot.
        return true;
      case 'm': return short_number(month_);
      case 'b':
      case 'B': return month_name();
      case 'd': return short_number(day_);
      case 'H':
      case 'I': has_time_ = true; return short_number(hour_);
      case 'M': return digits(2, minute_);
      case 'S': return digits(2, second_);
      case 'f': return fraction();
      case 'p': return meridiem();
      case 'z': return at_ != end_ && zone();
      default: return take(letter);
    }
  }

  const char* at_;
  const char* end_;
  int year_ = 0;
  int month_ = 0;
  int day_ = 0;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int micros_ = 0;
  int offset_minutes_ = 0;
  int half_day_ = -1;
  bool has_time_ = false;
  bool has_zone_ = false;
  bool cut_ = false;
};

std::string from_picture(std::string_view picture) {
  static constexpr auto kTokens = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"yyyy", "%Y"}, {"yy", "%y"}, {"mmm", "%b"}, {"mm", "%m"}, {"dd", "%d"}});
  std::string format = ascii_lower(picture);
  for (const auto& [token, directive] : kTokens) {
    if (const auto at = format.find(token); at != std::string::npos) {
      format.replace(at, token.size(), directive);
    }
  }
  return format;
}

}  // namespace

[[gnu::flatten]] bool read_iso_time(std::string_view text, Node& node) {
  TimeScanner scanner(text);
  return scanner.iso_date() && scanner.iso_time() && scanner.finish(node);
}

bool read_formatted_time(std::string_view text, std::string_view format, Node& node) {
  TimeScanner scanner(text);
  return scanner.follow(format) && scanner.casual_time() && scanner.finish(node);
}

bool read_time_of_day(std::string_view text, Node& node) {
  return TimeScanner(text).time_of_day(node);
}

bool is_near_today(const Node& time) {
  const auto year_of = [](std::int64_t days) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
    return static_cast<int>(date.year());
  };
  const std::int64_t days =
      time.kind() == Kind::kDate ? time.integer : floor_divide(time.integer, kMicrosPerDay);
  const int ahead = year_of(days) - year_of(now_micros() / kMicrosPerDay);
  return ahead >= -30 && ahead <= 5;
}

char NumericDate::own_order() const {
  if (first > 12) return 'd';
  return second > 12 ? 'm' : Notation::kOpen;
}

std::string NumericDate::format(char order) const {
  return {'%',
          order,
          separator,
          '%',
          order == 'd' ? 'm' : 'd',
          separator,
          '%',
          year_digits == 2 ? 'y' : 'Y'};
}

std::optional<NumericDate> split_numeric_date(std::string_view text) {
  const auto date = TimeScanner(text).numeric_date();
  if (!date) return std::nullopt;
  const auto [low, high] = std::minmax(date->first, date->second);
  if (low < 1 || low > 12 || high > 31) return std::nullopt;
  if (date->year_digits == 4 || date->separator == '/') return date;
  const bool is_version = date->padding == '1' || (date->separator == '.' && date->second > 12);
  return is_version ? std::nullopt : date;
}

std::string check_date_format(std::string_view format) {
  std::string result = format.contains('%') ? std::string(format) : from_picture(format);
  std::string directives;
  for (std::size_t index = 0; index < result.size(); ++index) {
    if (result[index] == '%') directives += result[++index];  // A lone % at the end gives NUL.
  }
  const auto has_any = [&](const char* letters) {
    return directives.find_first_of(letters) != std::string::npos;
  };
  if (directives.find_first_not_of("YymbBdHIMSfpz%") != std::string::npos || !has_any("Yy") ||
      !has_any("mbB") || !has_any("d")) {
    throw Error(ErrorKind::kConfig, "this is not a date format",
                "Give a year, a month and a day, as in %d/%m/%Y. The directives are %Y %y %m %b %B "
                "%d %H %I %M %S %f %p %z.");
  }
  return result;
}

std::span<const std::string_view> common_date_formats() {
  static constexpr auto kFormats =
      std::to_array<std::string_view>({"%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %b %Y", "%d-%b-%Y",
                                       "%b %d, %Y", "%b %d %Y", "%d %b %y", "%d-%b-%y"});
  return kFormats;
}

}  // namespace skippr

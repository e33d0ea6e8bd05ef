#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "decode/values/node.h"

namespace skippr {

/// Reads an ISO 8601 date, or a date and time with or without an offset, into the type, integer
/// and lossy flag of `node`. False, with `node` unchanged, if `text` is not one or no such day is.
bool read_iso_time(std::string_view text, Node& node);

/// The same for a date in strftime's notation. A time of day may follow even if `format` has none.
bool read_formatted_time(std::string_view text, std::string_view format, Node& node);

/// The same for a time of day: `09:30`, `9:30:15.25` or `9:30 PM`.
bool read_time_of_day(std::string_view text, Node& node);

/// Whether a date or a timestamp is in the last 30 years or the next 5, as one with a short year
/// must be.
bool is_near_today(const Node& time);

/// The start of a text such as `25/03/2031` or `3/4/31 9:30`.
struct NumericDate {
  int first = 0;
  int second = 0;
  int year = 0;
  char separator = 0;
  char year_digits = 0;
  /// As in Notation.
  char padding = 0;

  /// 'd' or 'm' if only a day or only a month can come first, or else Notation::kOpen.
  char own_order() const;

  std::string format(char order) const;
};

/// Nothing for what is more likely a version or a code, such as `1.2.10`.
std::optional<NumericDate> split_numeric_date(std::string_view text);

/// A user's `date_format` in strftime's notation; `DD/MM/YYYY` is understood too. Throws kConfig if
/// it has an unknown directive or does not give a whole date.
std::string check_date_format(std::string_view format);

/// The spellings other than ISO that leave no doubt of the day and the month.
std::span<const std::string_view> common_date_formats();

}  // namespace skippr

// The input is a date format on a line, then a date or a time. The C library says what it means.

#include "decode/values/dates.h"

#include <ctime>

#include "base/time.h"
#include "decode/values/render.h"
#include "support/fuzz.h"

namespace skippr::fuzz {
namespace {

void require_to_read_back(const Node& time) {
  std::string scratch;
  const std::string_view text = to_text(time, scratch);
  // An offset can carry a time out of the years 1 to 9999.
  if (text.starts_with("0000") || text.starts_with("10000")) return;
  Node again;
  require(read_iso_time(text, again) && again.type == time.type && again.integer == time.integer,
          "a time reads back as it is printed");
}

/// strptime knows no fractions, so they are cut from `text` and from `time`.
void require_strptime_to_agree(std::string text, const Node& time) {
  if (time.kind() != Kind::kDate) text[10] = 'T';
  if (const auto point = text.find_first_of(".,"); point != std::string::npos) {
    text.erase(point, text.find_first_not_of("0123456789", point + 1) - point);
  }
  for (const char* format : {"%F", "%FT%R", "%FT%T", "%FT%R%z", "%FT%T%z"}) {
    std::tm parts{};
    const char* end = ::strptime(text.c_str(), format, &parts);
    if (end == nullptr || *end != '\0') continue;
    const std::int64_t offset = parts.tm_gmtoff;
    const std::int64_t seconds = time.kind() == Kind::kDate
                                     ? time.integer * 86'400
                                     : floor_divide(time.integer, kMicrosPerSecond);
    require(seconds == ::timegm(&parts) - offset, "an ISO time is the one that strptime reads");
  }
}

void check_formatted(std::string_view text, std::string_view format) {
  if (Node time; read_formatted_time(text, format, time)) require_to_read_back(time);
}

}  // namespace

void check_input(std::string_view input) {
  const std::string format = take_line(input);
  if (Node time; read_iso_time(input, time)) {
    require_to_read_back(time);
    require_strptime_to_agree(std::string(input), time);
  }
  if (const auto date = split_numeric_date(input)) {
    for (const char order : {'d', 'm'}) check_formatted(input, date->format(order));
  }
  if (Node time; read_time_of_day(input, time)) {
    require(time.integer >= 0 && time.integer < kMicrosPerDay, "a time of day is within a day");
  }
  for (const std::string_view common : common_date_formats()) check_formatted(input, common);
  if (const auto checked = unless_refused([&] { return check_date_format(format); })) {
    check_formatted(input, *checked);
  }
}

}  // namespace skippr::fuzz

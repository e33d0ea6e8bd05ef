#include "decode/formats/xlsx/cell_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/text.h"
#include "base/time.h"
#include "decode/values/dates.h"
#include "decode/values/numbers.h"

namespace skippr::xlsx {
namespace {

constexpr std::int64_t kMillisPerSecond = 1000;
constexpr std::int64_t kMillisPerDay = 86'400 * kMillisPerSecond;

// In days since 1970.
constexpr std::int64_t kEpoch1899 = -25'569;
constexpr std::int64_t kEpoch1904 = -24'107;
constexpr std::int64_t kYear1 = -719'162;
constexpr std::int64_t kYear10000 = 2'932'897;

/// A whole number in JSON's grammar. Its digits are kept, since some writers store more than a
/// double has.
bool is_plain_integer(std::string_view text) {
  constexpr std::size_t kMaxDigits = 19;
  if (text == "0") return true;
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.size() <= kMaxDigits && text.front() != '0' &&
         std::ranges::all_of(text, is_digit);
}

std::optional<double> read_double(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && stop == text.end() ? std::optional(number) : std::nullopt;
}

/// As in "36:30:00".
std::string spell_duration(std::int64_t millis) {
  return (millis < 0 ? "-" : "") + format_time(std::abs(millis), kMillisPerSecond);
}

bool is_error_code(std::string_view text) {
  return text.starts_with('#') && text.find_first_of(",\"\\\r\n") == std::string_view::npos;
}

}  // namespace

CellReader::CellReader(const ZipArchive& archive, const Package& package, const Limits& limits)
    : dates_(package.dates) {
  if (!package.styles_part.empty()) {
    styles_ = read_cell_styles(open_part(archive, package.styles_part));
  }
  // Some writers name the part though they have no use for it.
  if (auto part = archive.open(package.strings_part)) {
    strings_ = std::make_unique<SharedStrings>(std::move(part), limits.max_record_bytes);
  }
}

CellValue CellReader::read(const Cell& cell) {
  const std::string_view stored = cell.value;
  if (stored.empty()) return {};
  switch (cell.type) {
    case Cell::Type::kNumber: return read_stored_number(cell);
    case Cell::Type::kSharedString: return read_shared_string(cell);
    case Cell::Type::kIsoDate: return read_iso_date(cell);
    case Cell::Type::kError: return {stored, !is_error_code(stored)};
    case Cell::Type::kBoolean:
      if (stored == "1" || stored == "true") return {"true"};
      if (stored == "0" || stored == "false") return {"false"};
      break;
    case Cell::Type::kString: break;
  }
  return {stored, /*is_text=*/true};
}

void CellReader::check_strings() {
  if (strings_) strings_->skip_rest();
}

const NumberFormat& CellReader::format_of(const Cell& cell) const {
  static const NumberFormat general;
  return cell.style < styles_.size() ? styles_[cell.style] : general;
}

CellValue CellReader::read_shared_string(const Cell& cell) {
  const std::optional<std::uint32_t> index = read_index(trim(cell.value));
  if (!index || !strings_) throw_damaged(fmt::format("cell {} has no string", cell.place.name()));
  return {strings_->at(*index), /*is_text=*/true};
}

CellValue CellReader::read_stored_number(const Cell& cell) {
  const NumberFormat& format = format_of(cell);
  const bool is_number = format.meaning == NumberFormat::Meaning::kNumber;
  if (is_number && is_plain_integer(cell.value)) return {cell.value};
  const std::optional<double> number = read_double(cell.value);
  if (!number) return {cell.value, /*is_text=*/true};
  if (!std::isfinite(*number)) return keep(format_real(*number));
  if (format.meaning == NumberFormat::Meaning::kBoolean) return {*number != 0 ? "true" : "false"};
  if (!is_number) {
    const auto value = format.meaning == NumberFormat::Meaning::kCode
                           ? read_code(*number, format.pattern)
                           : read_serial(*number, format.meaning);
    if (value) return *value;
  }
  // The shortest spelling, where Excel writes 17 digits. Adding zero takes the sign from -0.
  return {{digits_.data(), fmt::format_to(digits_.data(), FMT_COMPILE("{}"), *number + 0.0)}};
}

CellValue CellReader::read_iso_date(const Cell& cell) {
  const bool is_time = cell.value.find(':') == 2;
  Node node;
  if (!read_iso_time(is_time ? "1970-01-01T" + cell.value : cell.value, node)) {
    return {cell.value, /*is_text=*/true};
  }
  if (node.kind() != Kind::kTimestamp) return {cell.value};
  const std::int64_t millis = floor_divide(node.integer + 500, 1000);
  if (is_time) return keep(spell_duration(millis), /*is_text=*/millis == kMillisPerDay);
  return spell_moment(millis, format_of(cell).meaning);
}

std::optional<CellValue> CellReader::read_code(double number, std::string_view pattern) {
  if (number < 0 || number != std::floor(number)) return std::nullopt;
  std::string digits = fmt::format("{:.0f}", number + 0.0);
  std::string shown(pattern);
  for (char& place : shown | std::views::reverse) {
    if (place != '0' || digits.empty()) continue;
    place = digits.back();
    digits.pop_back();
  }
  return keep(digits + shown, /*is_text=*/true);
}

std::optional<CellValue> CellReader::read_serial(double days, NumberFormat::Meaning meaning) {
  using enum NumberFormat::Meaning;
  constexpr std::int64_t kFalseLeapDay = 60;
  if (std::abs(days) > 2 * kYear10000) return std::nullopt;
  const std::int64_t millis = std::llround(days * kMillisPerDay);
  const std::int64_t day = floor_divide(millis, kMillisPerDay);
  // A column has no type for durations. A time past midnight, such as 25:00, is one too.
  if (meaning == kDuration || (meaning == kTime && day != 0 && day <= kFalseLeapDay)) {
    return keep(spell_duration(millis), /*is_text=*/true);
  }
  const bool has_no_date = dates_ != DateSystem::k1904 && day == 0 && millis != 0;
  if ((meaning == kTime && day == 0) || has_no_date) return keep(spell_duration(millis));

  std::int64_t epoch = dates_ == DateSystem::k1904 ? kEpoch1904 : kEpoch1899;
  if (dates_ == DateSystem::k1900 && day >= 0 && day <= kFalseLeapDay) {
    if (day == kFalseLeapDay) return CellValue{"1900-02-29", /*is_text=*/true};
    ++epoch;
  }
  if (epoch + day < kYear1 || epoch + day >= kYear10000) return std::nullopt;
  return spell_moment((epoch * kMillisPerDay) + millis, meaning);
}

/// A time that the format of a date hides is kept.
CellValue CellReader::spell_moment(std::int64_t unix_millis, NumberFormat::Meaning meaning) {
  if (meaning == NumberFormat::Meaning::kDate && unix_millis % kMillisPerDay == 0) {
    return keep(format_date(unix_millis / kMillisPerDay));
  }
  return keep(format_timestamp(unix_millis, kMillisPerSecond));
}

CellValue CellReader::keep(std::string spelling, bool is_text) {
  scratch_ = std::move(spelling);
  return {scratch_, is_text};
}

}  // namespace skippr::xlsx

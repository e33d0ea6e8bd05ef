// The input is a number, perhaps. The standard library and Arrow say what it is worth.

#include "decode/values/numbers.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include <arrow/util/decimal.h>
#include <fmt/format.h>

#include "base/text.h"
#include "decode/formats/json_parser.h"
#include "decode/values/numerals.h"
#include "support/fuzz.h"

namespace skippr::fuzz {
namespace {

void check_whole(std::string_view text, const Node& node) {
  std::int64_t value = 0;
  const bool fits = std::from_chars(text.begin(), text.end(), value).ec == std::errc();
  require(fits == (node.kind() == Kind::kLong), "a whole number is a long if it fits one");
  require(!fits || node.integer == value, "a long has the value that from_chars reads");
}

void check_fraction(const std::string& text, const Node& node) {
  const double value = std::strtod(text.c_str(), nullptr);
  require(std::bit_cast<std::uint64_t>(node.real) == std::bit_cast<std::uint64_t>(value),
          "a double has the value that strtod reads");
  const auto exact = read_scaled(text, 38, 19);
  if (!exact || exact->cut) return;
  const auto printed = read_scaled(format_real(value), 38, 19);
  require(node.lossy != (printed && !printed->cut && printed->value == exact->value),
          "a double is lossy just if it does not print back");
}

void check_scaled(std::string_view text) {
  constexpr int kPrecision = 20;
  constexpr int kScale = 4;
  const auto ours = read_scaled(text, kPrecision, kScale);
  // Arrow's own arithmetic is sound only within 76 digits.
  if (text.size() > 40 || text.contains('E') || text.contains('e')) return;
  const auto point = text.find('.');
  const int decimals = point == std::string_view::npos ? 0 : text.size() - point - 1;
  const arrow::Decimal256 digits = *arrow::Decimal256::FromString(text);
  const arrow::Decimal256 theirs = decimals <= kScale
                                       ? digits.IncreaseScaleBy(kScale - decimals)
                                       : digits.ReduceScaleBy(decimals - kScale, /*round=*/false);
  require(ours.has_value() == theirs.FitsInPrecision(kPrecision), "a decimal fits if Arrow's does");
  if (!ours) return;
  require_same(fmt::to_string(ours->value), theirs.ToIntegerString(), "it has Arrow's value");
  require(ours->cut == (decimals > kScale && theirs.IncreaseScaleBy(decimals - kScale) != digits),
          "it is cut just if digits were lost");
}

void check_number(const std::string& text) {
  Node node;
  const bool is_number = read_number(text, node);
  const bool is_plain = !text.empty() && is_digit(text.back()) && trim(text) == text &&
                        (is_digit(text.front()) || text.front() == '-');
  if (is_plain && is_json(text)) require(is_number, "each of JSON's numbers is read");
  if (!is_number || text == "NaN" || text.ends_with("Infinity")) return;
  if (node.kind() == Kind::kDouble) {
    require(std::isinf(node.real) || is_json(text), "a fraction is in JSON's grammar");
    check_fraction(text, node);
  } else {
    check_whole(text, node);
  }
  check_scaled(text);
}

std::string digits_of(std::string text) {
  std::erase_if(text, [](char c) { return !is_digit(c); });
  return text.erase(0, text.find_first_not_of('0'));
}

void check_numeral(std::string_view text) {
  const auto numeral = split_numeral(text);
  if (!numeral) return;
  require_same(digits_of(std::string(numeral->digits)), digits_of(std::string(text)),
               "signs and units hide no digit");
  if (!numeral->has_marks()) return;
  const char mark = own_mark(*numeral);
  std::string scratch;
  require((mark != '.' && mark != ',') || read_numeral(*numeral, mark, false, scratch),
          "a numeral can be read under its own mark");
}

}  // namespace

void check_input(std::string_view input) {
  const std::string text(input);
  check_number(text);
  check_numeral(text);
  if (read_scaled(input, 38, 0)) {
    char* end = nullptr;
    std::ignore = std::strtod(text.c_str(), &end);
    require(end == text.c_str() + text.size(), "only a number is scaled");
  }
  for (const char separator : {'\0', '.', ','}) {
    std::string respelled;
    if (!respell_number(input, separator, /*padded=*/separator == '.', respelled)) continue;
    require_same(digits_of(respelled), digits_of(text), "respelling keeps every digit");
    check_number(respelled);
  }
}

}  // namespace skippr::fuzz

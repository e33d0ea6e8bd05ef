#include "decode/values/numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include <fast_float/fast_float.h>

#include "decode/values/exact_double.h"
#include "decode/values/words.h"

namespace skippr {
namespace {

/// Consumes digits into `value`, which wraps if there are more than 19.
const char* take_digits(const char* at, const char* end, std::uint64_t& value) {
  for (; at != end && is_digit(*at); ++at) value = (value * 10) + (*at - '0');
  return at;
}

/// The digits of a number's mantissa, without the zeros at either end.
std::string_view significant_digits(std::string_view number) {
  const auto is_exponent = [](char c) { return c == 'e' || c == 'E'; };
  const auto counts = [](char c) { return c >= '1' && c <= '9'; };
  const char* const first = std::find_if(number.begin(), number.end(),
                                         [&](char c) { return counts(c) || is_exponent(c); });
  const char* end = std::find_if(first, number.end(), is_exponent);
  while (end != first && !counts(end[-1])) --end;
  return {first, end};
}

bool prints_back(double value, std::string_view text) {
  std::string_view digits = significant_digits(text);
  if (digits.empty() || (digits.size() <= kSafeDigits && std::isnormal(value))) return true;
  if (value == 0 || std::isinf(value)) return false;
  std::array<char, 32> buffer{};
  const char* end =
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  std::string_view printed = significant_digits({buffer.data(), end});
  for (; !digits.empty() && !printed.empty(); digits.remove_prefix(1), printed.remove_prefix(1)) {
    if (digits.front() == '.') digits.remove_prefix(1);
    if (printed.front() == '.') printed.remove_prefix(1);
    if (digits.front() != printed.front()) return false;
  }
  return digits.empty() && printed.empty();
}

void set_whole(Node& node, bool negative, std::uint64_t magnitude, std::ptrdiff_t digits) {
  const std::uint64_t limit = (std::uint64_t{1} << 63) - (negative ? 0 : 1);
  if (digits <= 19 && magnitude <= limit) {
    node.type = {Kind::kLong};
    node.integer = static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
  } else {
    node.type = digits <= kMaxDecimalPrecision ? kBigInteger : Type{Kind::kString};
  }
}

[[gnu::noinline]] bool read_long_fraction(std::string_view text, Node& node) {
  const fast_float::parse_options options(fast_float::chars_format::json);
  const auto [end, error] =
      fast_float::from_chars_advanced(text.begin(), text.end(), node.real, options);
  if (end != text.end() || error == std::errc::invalid_argument) return false;
  // fast_float lets an exponent with no digits pass.
  if (!is_digit(text.back())) return false;
  node.lossy = !prints_back(node.real, text);
  return true;
}

[[gnu::noinline]] bool read_non_finite(std::string_view text, Node& node) {
  using Limits = std::numeric_limits<double>;
  if (text != "NaN" && text != "Infinity" && text != "-Infinity") return false;
  node.type = {Kind::kDouble};
  node.real = text == "NaN" ? Limits::quiet_NaN() : Limits::infinity();
  if (text.front() == '-') node.real = -node.real;
  return true;
}

/// The length of the thousands separator that `text` starts with, or 0.
std::size_t group_mark_length(std::string_view text, char decimal_separator) {
  using std::string_view_literals::operator""sv;
  if (decimal_separator == 0) return 0;
  for (const auto mark :
       {decimal_separator == '.' ? ","sv : "."sv, " "sv, "'"sv, "\u00a0"sv, "\u202f"sv, "’"sv}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

std::string_view take_run(std::string_view& text) {
  const auto length = std::ranges::find_if_not(text, is_digit) - text.begin();
  const std::string_view run = text.substr(0, length);
  text.remove_prefix(length);
  return run;
}

/// Four groups of at most 255 with dots between them are far more likely an address.
bool is_ip_address(std::string_view text) {
  for (int group = 0; group < 4; ++group) {
    if (group > 0 && !text.starts_with('.')) return false;
    if (group > 0) text.remove_prefix(1);
    const std::string_view run = take_run(text);
    if (run.empty() || (run.size() == 3 && run > "255")) return false;
  }
  return text.empty();
}

/// Most numbers are a few digits with at most a point among them. A loop over so few would
/// mispredict its end. False leaves the verdict to read_any_number().
[[gnu::always_inline]] inline bool read_short_number(std::string_view text, Node& node) {
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  if (digits.empty() || digits.size() > 8) return false;
  const std::size_t padding = 8 * (8 - digits.size());
  const std::uint64_t spelt = words::load_short(digits) ^ words::all('0');
  // A zero may lead only if no digit follows it.
  if ((spelt & 0xffU) == 0 && (spelt >> 8U & 0xffU) <= 9) return false;
  const std::uint64_t values = spelt << padding;
  const std::uint64_t others = words::over_nine(values);
  if (others == 0) {
    const auto magnitude = static_cast<std::int64_t>(words::number(values));
    node.type = {Kind::kLong};
    node.integer = negative ? -magnitude : magnitude;
    return true;
  }
  const std::size_t point = std::countr_zero(others) - 7;
  const bool is_fraction = (others & (others - 1)) == 0 && point > padding && point < 56 &&
                           (values >> point & 0xffU) == ('.' ^ '0');
  if (!is_fraction) return false;
  const std::uint64_t before = (std::uint64_t{1} << point) - 1;
  const auto mantissa = words::number((values & before) << 8U | (values & ~before << 8U));
  // Both operands are exact, so the one division rounds correctly.
  const double value = static_cast<std::int32_t>(mantissa) / kPowersOfTen[7 - (point / 8)];
  node.type = {Kind::kDouble};
  node.real = negative ? -value : value;
  return true;
}

[[gnu::noinline]] bool read_any_number(std::string_view text, Node& node) {
  const char* const end = text.end();
  const bool negative = text.starts_with('-');
  const char* const first = text.begin() + (negative ? 1 : 0);
  std::uint64_t mantissa = 0;
  const char* const point = take_digits(first, end, mantissa);
  if (point == first) return read_non_finite(text, node);
  if (*first == '0' && point - first > 1) return false;
  if (point == end) {
    set_whole(node, negative, mantissa, point - first);
    return true;
  }
  node.type = {Kind::kDouble};
  // A zero before the point adds no digit, and neither do those that follow it.
  const char* const leading = std::find_if(first, end, [](char c) { return c != '0' && c != '.'; });
  const bool is_plain = *point == '.' && point + 1 != end && end - leading <= 19 &&
                        take_digits(point + 1, end, mantissa) == end;
  const double value = is_plain ? exact_double(mantissa, static_cast<int>(end - point - 1)) : -1;
  if (value < 0) return read_long_fraction(text, node);
  node.real = negative ? -value : value;
  return true;
}

}  // namespace

bool read_number(std::string_view text, Node& node) {
  node.text = text;
  node.form = Form::kLiteral;
  return read_short_number(text, node) || read_any_number(text, node);
}

std::optional<Node> read_boolean(std::string_view text) {
  if (text.size() != 4 && text.size() != 5) return std::nullopt;
  // One bit tells a capital from its small letter.
  const std::uint64_t word = words::load_short(text) | words::all(0x20);
  const bool is_true = word == words::load("true    ") && text.size() == 4;
  if (!is_true && word != words::load("false   ")) return std::nullopt;
  return Node{
      .text = text, .integer = is_true ? 1 : 0, .type = {Kind::kBoolean}, .form = Form::kLiteral};
}

std::optional<Scaled> read_scaled(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::string_view whole = take_run(text);
  if (whole.empty()) return std::nullopt;
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_run(text);
  }
  std::int32_t exponent = 0;
  if (!text.empty()) {
    if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
    text.remove_prefix(1);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), exponent);
    if (error != std::errc() || end != text.end()) return std::nullopt;
  }

  // How many digits, from the first, stand before the point once the number is scaled.
  std::int64_t wanted = std::ssize(whole) + exponent + scale;
  Scaled result;
  int used = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (wanted <= 0) {
        result.cut |= digit != '0';
        continue;
      }
      if (used > 0 || digit != '0') ++used;
      if (used > precision) return std::nullopt;
      result.value = (result.value * 10) + (digit - '0');
      --wanted;
    }
  }
  for (; wanted > 0 && result.value != 0; --wanted) {
    if (++used > precision) return std::nullopt;
    result.value *= 10;
  }
  if (negative) result.value = -result.value;
  return result;
}

bool respell_number(std::string_view text, char decimal_separator, bool padded, std::string& out) {
  if (is_ip_address(text)) return false;
  out.clear();
  for (const std::string_view sign : {"-", "\u2212", padded ? "+" : "-"}) {
    if (!text.starts_with(sign)) continue;
    if (sign != "+") out += '-';
    text.remove_prefix(sign.size());
    break;
  }

  std::string_view lead = take_run(text);
  while (padded && lead.size() > 1 && lead.front() == '0') lead.remove_prefix(1);
  out += lead;
  const std::string_view mark = text.substr(0, group_mark_length(text, decimal_separator));
  if (!mark.empty() && (lead.empty() || lead.size() > 3 || lead.front() == '0')) return false;
  while (!mark.empty() && text.starts_with(mark)) {
    text.remove_prefix(mark.size());
    const std::string_view group = take_run(text);
    if (group.size() != 3) return false;
    out += group;
  }

  if (text.starts_with(decimal_separator == 0 ? '.' : decimal_separator)) {
    out += lead.empty() ? "0." : ".";
    text.remove_prefix(1);
  } else if (text.starts_with('.')) {
    return false;
  }
  out += text;  // The fraction and the exponent are read_number()'s to judge.
  return true;
}

}  // namespace skippr

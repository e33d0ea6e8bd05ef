#include "decode/values/numerals.h"

#include <algorithm>
#include <array>

#include "decode/values/notation.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// A sign comes before any that it ends with.
constexpr auto kCurrencies = std::to_array<std::string_view>(
    {"US$", "CA$", "AU$", "NZ$", "HK$", "MX$", "NT$", "A$", "C$", "R$", "S$", "$", "€",  "£",
     "¥",   "￥",  "₹",   "₩",   "₽",   "₺",   "₪",   "₫",  "₴",  "₦",  "₱",  "฿", "zł", "Kč"});

/// Every currency has such a byte, and most text has none.
constexpr bool may_be_of_currency(char byte) { return byte == '$' || (byte & 0x80) != 0; }
static_assert(std::ranges::all_of(kCurrencies, [](std::string_view sign) {
  return std::ranges::any_of(sign, may_be_of_currency);
}));

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

void drop_spaces(std::string_view& text) {
  for (const std::string_view space : {" ", "\u00a0", "\u202f"}) {
    while (take_prefix(text, space) || take_suffix(text, space)) {
    }
  }
}

Numeral::Sign take_sign(std::string_view& text) {
  using enum Numeral::Sign;
  if (take_prefix(text, "-") || take_prefix(text, "\u2212")) return kMinus;
  if (take_prefix(text, "+")) return kPlus;
  if (text.ends_with(')') && take_prefix(text, "(")) {
    text.remove_suffix(1);
    return kLedger;
  }
  return take_suffix(text, "-") ? kLedger : kNone;
}

std::string_view take_unit(std::string_view& text) {
  if (take_suffix(text, kPercent)) return kPercent;
  if (std::ranges::none_of(text, may_be_of_currency)) return {};
  for (const std::string_view sign : kCurrencies) {
    if (take_prefix(text, sign) || take_suffix(text, sign)) return sign;
  }
  return {};
}

bool is_bare(std::string_view text) {
  return !text.empty() && is_digit(text.back()) &&
         (is_digit(text.front()) || text.front() == '.' || text.front() == ',');
}

}  // namespace

std::optional<Numeral> split_numeral(std::string_view text) {
  if (is_bare(text)) return Numeral{.digits = text};
  const bool has_dash = text.contains('-');
  if (!has_dash && std::ranges::none_of(text, is_digit)) return std::nullopt;
  Numeral numeral{.sign = take_sign(text)};
  if (!is_bare(text)) numeral.unit = take_unit(text);
  if (!numeral.unit.empty()) {
    drop_spaces(text);
    if (numeral.sign == Numeral::Sign::kNone) numeral.sign = take_sign(text);
  }
  // Excel's accounting format shows zero as a dash.
  if (text.empty() && has_dash && numeral.is_in_currency()) return Numeral{"0", numeral.unit};
  numeral.digits = text;
  return is_bare(text) ? std::optional(numeral) : std::nullopt;
}

std::optional<Node> read_numeral(const Numeral& numeral, char mark, bool padded,
                                 std::string& scratch) {
  if (!numeral.unit.empty() && numeral.has_exponent()) return std::nullopt;
  if (!respell_number(numeral.digits, mark, padded, scratch)) return std::nullopt;
  if (numeral.sign >= Numeral::Sign::kMinus) scratch.insert(0, 1, '-');
  if (numeral.unit == kPercent) scratch += "e-2";
  Node number;
  return read_number(scratch, number) ? std::optional(number) : std::nullopt;
}

char own_mark(const Numeral& numeral, bool padded) {
  std::string scratch;
  const bool by_point = read_numeral(numeral, '.', padded, scratch).has_value();
  const bool by_comma = read_numeral(numeral, ',', padded, scratch).has_value();
  if (by_point != by_comma) return by_point ? '.' : ',';
  if (!by_point) return 0;
  const bool has_comma = numeral.digits.contains(',');
  if (numeral.has_exponent()) return has_comma ? ',' : '.';
  // Nobody prices in thousandths of these with a decimal comma.
  const bool groups_by_comma = numeral.unit == "$" || numeral.unit == "£" || numeral.unit == "¥";
  return has_comma && groups_by_comma ? '.' : Notation::kOpen;
}

bool may_be_list(const Numeral& numeral) {
  if (!numeral.unit.empty() || numeral.sign != Numeral::Sign::kNone) return false;
  const std::size_t comma = numeral.digits.find(',');
  if (comma == std::string_view::npos) return false;
  const std::string_view first = numeral.digits.substr(0, comma);
  const std::string_view second = numeral.digits.substr(comma + 1);
  if (first.empty() || !std::ranges::all_of(first, is_digit) || numeral.has_exponent()) {
    return false;
  }
  return second.size() == 1 || !(first == "0" || second.starts_with('0'));
}

}  // namespace skippr

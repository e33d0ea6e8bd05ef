// Numbers as people and spreadsheets write them: `$1,204.50`, `(12)`, `7,5 %`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "decode/values/node.h"

namespace skippr {

inline constexpr std::string_view kPercent = "%";

/// A number taken apart. Its digits may yet prove to be none.
struct Numeral {
  enum class Sign : std::uint8_t {
    kNone,
    kPlus,
    kMinus,
    kLedger,  ///< Brackets, or a minus that follows.
  };

  /// With their marks, and any exponent.
  std::string_view digits;
  /// A currency's sign, or kPercent.
  std::string_view unit;
  Sign sign = Sign::kNone;

  bool has_marks() const { return digits.contains('.') || digits.contains(','); }
  bool has_exponent() const { return digits.contains('e') || digits.contains('E'); }
  bool is_in_currency() const { return !unit.empty() && unit != kPercent; }
};

/// `text` must be trimmed.
std::optional<Numeral> split_numeral(std::string_view text);

/// Its value under a decimal mark, as read_number() gives it. A percentage is its fraction.
/// `padded` admits leading zeros. The result's text points into `scratch`.
std::optional<Node> read_numeral(const Numeral& numeral, char mark, bool padded,
                                 std::string& scratch);

/// The one decimal mark under which a numeral that has_marks() is a number. Notation::kOpen if both
/// will do, and 0 if neither will.
char own_mark(const Numeral& numeral, bool padded = false);

/// Whether a numeral whose own mark is a comma could as well be a list of two, as `1,2` could.
bool may_be_list(const Numeral& numeral);

}  // namespace skippr

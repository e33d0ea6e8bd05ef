#pragma once

// Which values a column accepts. A conversion is exact, is flagged as lossy, or does not happen.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "decode/values/cells.h"
#include "decode/values/node.h"
#include "decode/values/numbers.h"
#include "schema/schema.h"

namespace skippr {

/// Whether a cell is a spreadsheet's error, such as `#N/A` or `#DIV/0!`.
bool is_error_word(std::string_view cell);

/// Whether a cell means null in a column that is not text: blank, `NA`, `N/A`, `NULL`, `\N`, or an
/// error.
bool is_null_word(std::string_view cell);

/// Whether `node` is such a cell, or an empty JSON string.
bool is_blank(const Node& node);

/// Whether a number with no percent sign may stand among those with one: zero, or a sheet's.
bool suits_percentages(const Node& cell);

/// A scalar as the type that it has by itself: the date in a JSON string, the number in a cell.
/// The result's text may point into `scratch`.
Node interpret(const Node& node, const Spelling& spelling, std::string& scratch);

/// The number that `node` is in a numeric column, where the JSON string "12.5" counts as one.
std::optional<Node> as_number(const Node& node, const Field& field, std::string& scratch);

/// The number that a JSON string is exactly: "12.5", but not "007".
std::optional<Node> quoted_number(std::string_view text);

/// Why a cell that is meant for a column like `field` cannot be read, if that is so.
Doubt doubt_about(const Node& node, const Field& field);

/// A value ready for a column; the column's type says which member holds it.
struct Scalar {
  std::int64_t integer = 0;
  double real = 0;
  Int128 unscaled = 0;
  std::string_view bytes;
  bool is_null = false;
  /// A fraction was rounded, or digits below a microsecond were cut.
  bool lossy = false;
  Lesson lesson;
};

/// `node` as a value of the scalar column `field`, or nothing if it does not fit.
std::optional<Scalar> convert(const Node& node, const Field& field, std::string& scratch);

}  // namespace skippr

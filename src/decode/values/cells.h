// What a cell means. Its own file decides; earlier files only where that one cannot.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "decode/values/node.h"
#include "schema/schema.h"

namespace skippr {

/// How much a cell says for the type that it can be read as.
enum class Likeness : std::uint8_t {
  kCode,     ///< `12E3`, `+44` or `3:16`, which is text unless its column has a kCertain.
  kLikely,   ///< `1e5`, `(7)` or `9:30`, which is text unless its column has better.
  kPlain,    ///< `7` or `14:30`
  kCertain,  ///< `-7`, `0.5` or `09:30:00`
};

/// Why a cell that is surely a number or a date cannot be read.
enum class Doubt : std::uint8_t {
  kNone,
  kDecimalMark,
  kDateOrder,
  kCentury,
  /// It is clear by itself, but shows that earlier cells may have been misread.
  kOtherMark,
  kOtherOrder,
  /// It could not be summed with the column's values.
  kOtherUnit,
};

/// "can be read in more than one way"
std::string_view describe(Doubt doubt);

/// One of the source's. There is none for kOtherUnit.
std::string_view key_that_settles(Doubt doubt);

/// What reading a cell has to do with the Spelling of its column.
struct Lesson {
  /// As in Spelling. It lasts as long as the program.
  std::string_view unit;
  /// How its file settled it.
  std::optional<Precedent> precedent;
  /// Its file did not, so other precedents could give another outcome.
  bool is_borrowed = false;
};

struct CellReading {
  /// Nothing if the cell is text, or in doubt.
  std::optional<Node> value;
  Likeness likeness = Likeness::kPlain;
  Doubt doubt = Doubt::kNone;
  Lesson lesson;
};

/// Whether it is a sheet's text cell.
bool is_text_cell(const Node& node);

/// `is_declared` admits `007` and `+4915112345678`. The value's text may point into `scratch`.
CellReading read_number_cell(const Node& cell, const Spelling& spelling, bool is_declared,
                             std::string& scratch);

/// A date, a time of day, or both.
CellReading read_time_cell(const Node& cell, const Spelling& spelling);

/// Either of those, or a boolean.
CellReading read_cell(const Node& cell, const Spelling& spelling, std::string& scratch);

}  // namespace skippr

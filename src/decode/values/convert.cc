#include "decode/values/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "base/time.h"
#include "decode/formats/json_parser.h"
#include "decode/values/dates.h"
#include "decode/values/notation.h"
#include "decode/values/numerals.h"
#include "decode/values/render.h"

namespace skippr {
namespace {

/// Whether a person chose the type, so that text is read as that type wherever it can be.
bool is_declared(const Field& field) { return field.binding == Binding::kDeclared || field.fixed; }

bool read_time(std::string_view text, const Spelling& spelling, Node& node) {
  const bool formatted =
      !spelling.date_format.empty() && read_formatted_time(text, spelling.date_format, node);
  return formatted || read_iso_time(text, node);
}

/// A retyped value in the type that it had when the column was made.
Node as_stored_in(const Field& field, Node node) {
  const Kind column = field.type.kind;
  if (node.kind() == Kind::kDecimal && !field.in_seconds) node.type = {Kind::kLong};
  if (node.kind() == Kind::kString && column == Kind::kBinary) node.type = field.type;
  if (node.kind() == Kind::kTimestampTz && column == Kind::kTimestamp) node.type = field.type;
  node.is_retyped = false;
  return node;
}

/// A declared column reads any text as a cell.
Node as_cell(const Node& text) {
  Node cell;
  set_cell(cell, text.text);
  return cell;
}

/// Such text has no file whose way of writing it could show.
CellReading without_precedent(CellReading reading) {
  reading.lesson.precedent.reset();
  return reading;
}

/// A cell that may be anything.
bool is_loose_cell(const Node& node) { return node.form == Form::kCell && !is_text_cell(node); }

/// Whether a number with this unit may be summed with those that `field` has.
bool suits_unit(const Node& cell, std::string_view unit, const Field& field) {
  const std::string& known = field.spelling.unit;
  if (unit == known) return true;
  if (unit.empty()) return known != kPercent || is_declared(field) || suits_percentages(cell);
  return known.empty() && (unit != kPercent || is_declared(field));
}

CellReading read_number_for(const Node& node, const Field& field, std::string& scratch) {
  if (is_number(node.kind())) return {node};
  if (node.kind() != Kind::kString) return {};
  const bool declared = is_declared(field);
  if (!is_loose_cell(node) && !declared) {
    const bool is_string = node.form == Form::kString || node.form == Form::kCell;
    return {is_string ? quoted_number(node.text) : std::nullopt};
  }
  // A JSON string is in JSON's grammar if it can be.
  if (Node plain; node.form != Form::kCell && read_number(node.text, plain)) return {plain};
  const Node cell = is_loose_cell(node) ? node : as_cell(node);
  CellReading reading = read_number_cell(cell, field.spelling, declared, scratch);
  // A column of whole numbers does not widen for `12E3`.
  const bool is_code = reading.value && reading.likeness == Likeness::kCode && !declared &&
                       reading.value->kind() == Kind::kDouble && field.type.kind != Kind::kDouble;
  // Other text has no file to show that a comma is decimal, and its `1.250` has been read by point.
  const bool is_unproven = !is_loose_cell(node) && field.spelling.decimal_separator == 0 &&
                           reading.lesson.precedent && reading.lesson.precedent->reading == ',';
  if (is_code || is_unproven) reading.value.reset();
  if (reading.value && !suits_unit(cell, reading.lesson.unit, field)) {
    const bool must_stop = field.binding == Binding::kFree && !field.spelling.unit.empty();
    return {.doubt = must_stop ? Doubt::kOtherUnit : Doubt::kNone};
  }
  // A column of fractions that has no precedents is from when `1.250` had but one reading.
  const bool is_older = field.type.kind == Kind::kDouble && field.spelling.precedents.empty();
  if (Node plain; is_older && reading.lesson.is_borrowed && reading.doubt != Doubt::kNone &&
                  read_number(trim(cell.text), plain)) {
    return {.value = plain, .lesson = reading.lesson};
  }
  return is_loose_cell(node) ? reading : without_precedent(reading);
}

CellReading read_time_for(const Node& node, const Field& field) {
  if (node.kind() != Kind::kString) return {node};
  if (is_loose_cell(node)) return read_time_cell(node, field.spelling);
  if (is_declared(field)) return without_precedent(read_time_cell(as_cell(node), field.spelling));
  Node time;
  const bool is_read =
      node.form != Form::kDeclared &&
      (read_time(node.text, field.spelling, time) || read_time_of_day(node.text, time));
  return {is_read ? std::optional(time) : std::nullopt};
}

/// The doubt about a cell that is unreadable only because the surveyed part of its file, and not
/// the user, has settled on another notation.
Doubt doubt_from_survey(const Node& cell, const Field& field) {
  if (cell.notation == nullptr || field.binding != Binding::kFree) return Doubt::kNone;
  std::string scratch;
  const CellReading alone = read_cell(as_cell(cell), {}, scratch);
  if (!alone.value || !alone.lesson.precedent || alone.lesson.is_borrowed) return Doubt::kNone;
  const auto opposes = [&](char settled) {
    return settled != Notation::kMixed &&
           agree(settled, alone.lesson.precedent->reading) == Notation::kMixed;
  };
  if (is_number(alone.value->kind()) != is_number(field.type.kind)) return Doubt::kNone;
  if (!is_number(field.type.kind)) {
    return opposes(cell.notation->date_order) ? Doubt::kOtherOrder : Doubt::kNone;
  }
  const bool is_given = field.spelling.decimal_separator != 0;
  return !is_given && opposes(cell.notation->decimal_mark) ? Doubt::kOtherMark : Doubt::kNone;
}

/// `node` times 10^scale.
std::optional<Scaled> scaled(const Node& number, int precision, int scale) {
  std::string scratch;
  return read_scaled(to_text(number, scratch), precision, scale);
}

template <typename Integer>
std::optional<Scalar> to_integer(const Node& number, const Field& field) {
  Int128 value = number.integer;
  if (number.kind() != Kind::kLong && number.kind() != Kind::kInt) {
    // 4.0 says that the column holds fractions, so a column that may widen should.
    const bool is_whole = number.kind() == Kind::kDecimal && number.type.scale == 0;
    if (!is_whole && field.binding == Binding::kFree && !field.fixed) return std::nullopt;
    const auto exact = scaled(number, kMaxDecimalPrecision, 0);
    if (!exact || exact->cut) return std::nullopt;
    value = exact->value;
  }
  using Limits = std::numeric_limits<Integer>;
  if (value < Limits::min() || value > Limits::max()) return std::nullopt;
  return Scalar{.integer = static_cast<std::int64_t>(value)};
}

std::optional<Scalar> to_double(const Node& number) {
  switch (number.kind()) {
    case Kind::kFloat:
    case Kind::kDouble: return Scalar{.real = number.real, .lossy = number.lossy};
    case Kind::kInt:
    case Kind::kLong:
      if (!fits_double(number.integer)) return std::nullopt;
      return Scalar{.real = static_cast<double>(number.integer)};
    case Kind::kDecimal: {
      Node reread;
      if (!read_number(number.text, reread) || reread.kind() == Kind::kDecimal) return std::nullopt;
      return to_double(reread);
    }
    default: return std::nullopt;
  }
}

std::optional<Scalar> to_number(const Node& number, const Field& field) {
  switch (field.type.kind) {
    case Kind::kInt: return to_integer<std::int32_t>(number, field);
    case Kind::kLong: return to_integer<std::int64_t>(number, field);
    case Kind::kDouble: return to_double(number);
    case Kind::kFloat: {
      const auto value = to_double(number);
      const bool exact =
          value && (std::isnan(value->real) || static_cast<float>(value->real) == value->real);
      return exact ? value : std::nullopt;
    }
    default: {
      const auto exact = scaled(number, field.type.precision, field.type.scale);
      if (!exact || exact->cut) return std::nullopt;
      return Scalar{.unscaled = exact->value};
    }
  }
}

std::optional<Scalar> from_epoch(const Node& number, int exponent) {
  // The years 1 to 9999. Anything outside is a count in another unit.
  constexpr std::int64_t kEarliest = -719'162 * kMicrosPerDay;
  constexpr std::int64_t kEnd = 2'932'897 * kMicrosPerDay;
  const auto micros = scaled(number, kMaxDecimalPrecision, exponent);
  if (!micros || micros->value < kEarliest || micros->value >= kEnd) return std::nullopt;
  return Scalar{.integer = static_cast<std::int64_t>(micros->value), .lossy = micros->cut};
}

std::optional<Scalar> to_temporal(const Node& node, const Field& field, std::string& scratch) {
  if (field.spelling.epoch_exponent >= 0) {
    if (const auto number = as_number(node, field, scratch)) {
      return from_epoch(*number, field.spelling.epoch_exponent);
    }
  }
  const CellReading reading = read_time_for(node, field);
  if (!reading.value) return std::nullopt;
  const Node& time = *reading.value;
  Scalar scalar{.integer = time.integer, .lossy = time.lossy, .lesson = reading.lesson};
  if (time.type == field.type) return scalar;
  if (time.kind() == Kind::kDate && field.type.kind == Kind::kTimestamp) {
    if (__builtin_mul_overflow(time.integer, kMicrosPerDay, &scalar.integer)) return std::nullopt;
    return scalar;
  }
  const bool may_be_date = is_declared(field) || node.form != Form::kDeclared;
  if (may_be_date && time.kind() == Kind::kTimestamp && field.type.kind == Kind::kDate &&
      time.integer % kMicrosPerDay == 0 && !time.lossy) {
    scalar.integer /= kMicrosPerDay;
    return scalar;
  }
  return std::nullopt;
}

std::optional<Scalar> to_boolean(const Node& node, const Field& field) {
  if (node.kind() == Kind::kBoolean) return Scalar{.integer = node.integer};
  const bool may_be_text = node.form == Form::kCell || is_declared(field);
  const auto value = may_be_text ? read_boolean(trim(node.text)) : std::nullopt;
  return value ? std::optional(Scalar{.integer = value->integer}) : std::nullopt;
}

}  // namespace

bool is_error_word(std::string_view cell) {
  static constexpr auto kErrors = std::to_array<std::string_view>(
      {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
       "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#GETTING_DATA", "#ERROR!",
       // As Excel translates the commonest.
       "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#N/D", "#¡DIV/0!", "#¡VALOR!"});
  cell = trim(cell);
  return cell.starts_with('#') && std::ranges::contains(kErrors, cell);
}

bool is_null_word(std::string_view cell) {
  cell = trim(cell);
  return cell.empty() || cell == "\\N" || equals_ignoring_case(cell, "na") ||
         equals_ignoring_case(cell, "n/a") || equals_ignoring_case(cell, "null") ||
         is_error_word(cell);
}

bool is_blank(const Node& node) {
  if (node.form == Form::kCell) return is_null_word(node.text);
  return node.form == Form::kString && node.text.empty();
}

bool suits_percentages(const Node& cell) {
  return (cell.notation != nullptr && cell.notation->origin == Notation::Origin::kSheet) ||
         trim(cell.text).find_first_not_of("0.,") == std::string_view::npos;
}

Node interpret(const Node& node, const Spelling& spelling, std::string& scratch) {
  Node result = node;
  if (node.form == Form::kString) read_time(node.text, spelling, result);
  if (node.form != Form::kCell) return result;
  const CellReading reading = read_cell(node, spelling, scratch);
  const bool is_plain = reading.likeness >= Likeness::kPlain && reading.lesson.unit.empty();
  return is_plain ? reading.value.value_or(node) : node;
}

std::optional<Node> as_number(const Node& node, const Field& field, std::string& scratch) {
  return read_number_for(node.is_retyped ? as_stored_in(field, node) : node, field, scratch).value;
}

std::optional<Node> quoted_number(std::string_view text) {
  Node number;
  return read_number(text, number) && is_digit(text.back()) ? std::optional(number) : std::nullopt;
}

Doubt doubt_about(const Node& node, const Field& field) {
  const Kind kind = field.type.kind;
  if (!is_number(kind) && (!is_temporal(kind) || kind == Kind::kTime)) return Doubt::kNone;
  std::string scratch;
  const Doubt doubt = is_number(kind) ? read_number_for(node, field, scratch).doubt
                                      : read_time_for(node, field).doubt;
  if (!is_loose_cell(node)) return doubt == Doubt::kOtherUnit ? doubt : Doubt::kNone;
  return doubt != Doubt::kNone ? doubt : doubt_from_survey(node, field);
}

std::optional<Scalar> convert(const Node& node, const Field& field, std::string& scratch) {
  if (node.is_retyped) return convert(as_stored_in(field, node), field, scratch);
  const Kind kind = field.type.kind;
  std::optional<Scalar> value;
  if (is_number(kind)) {
    const CellReading reading = read_number_for(node, field, scratch);
    if (reading.value) value = to_number(*reading.value, field);
    if (value) value->lesson = reading.lesson;
  } else if (is_temporal(kind)) {
    value = to_temporal(node, field, scratch);
  } else if (kind == Kind::kBoolean) {
    value = to_boolean(node, field);
  } else if (kind == Kind::kJson) {
    const bool holds_json = node.form == Form::kCell && is_json(node.text);
    value = Scalar{.bytes = holds_json ? node.text : (scratch = to_json(node))};
  } else if (kind == Kind::kString) {
    const bool is_text = !is_nested(node.kind()) && node.kind() != Kind::kBinary;
    if (is_text || (is_declared(field) && is_nested(node.kind()))) {
      value = Scalar{.bytes = to_text(node, scratch)};
    }
  } else if (kind == Kind::kBinary && node.kind() == Kind::kBinary) {
    value = Scalar{.bytes = node.text};
  }
  if (!value && is_blank(node)) return Scalar{.is_null = true};
  return value;
}

}  // namespace skippr

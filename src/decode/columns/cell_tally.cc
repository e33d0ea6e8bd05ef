#include "decode/columns/cell_tally.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/values/convert.h"
#include "decode/values/dates.h"

namespace skippr {
namespace {

/// The type for cells of both types; text if they mix.
Type join(Type seen, Type next) {
  if (seen.kind == Kind::kUntyped || seen == next) return next;
  if (!is_number(seen.kind) || !is_number(next.kind)) return {Kind::kString};
  return seen.kind == Kind::kDouble || next.kind == Kind::kDouble ? Type{Kind::kDouble}
                                                                  : kBigInteger;
}

}  // namespace

void CellTally::start(const Spelling& given, bool guess) {
  started_ = true;
  readings_.push_back({.spelling = given, .is_given = true});
  if (guess && given.decimal_separator == 0) {
    for (const char separator : {'.', ','}) {
      readings_.push_back({{.decimal_separator = separator, .date_format = given.date_format}});
    }
  }
  if (guess && given.date_format.empty()) {
    for (const std::string_view format : common_date_formats()) {
      readings_.push_back({{given.decimal_separator, std::string(format)}});
    }
  }
}

void CellTally::observe(const Node& cell, const Spelling& given, bool guess) {
  if (!started_) start(given, guess);
  if (is_null_word(cell.text)) return;
  if (!has_marks_) example_ = trim(cell.text);
  has_marks_ |= cell.text.find_first_of(".,") != std::string_view::npos;

  std::string scratch;
  const bool is_text = interpret(cell, given, scratch).kind() == Kind::kString;
  typed_majority_ += is_text ? -1 : 1;
  if (is_text && first_text_.empty()) first_text_ = cell.text;
  for (Reading& reading : readings_) {
    reading.type = join(reading.type, interpret(cell, reading.spelling, scratch).type);
  }
  // A guess stays only while it is about what the cells turn out to be.
  std::erase_if(readings_, [&](const Reading& reading) {
    const Kind kind = reading.type.kind;
    if (reading.is_given) return kind == Kind::kString;
    return reading.spelling.date_format == given.date_format ? !is_number(kind)
                                                             : !is_temporal(kind);
  });
}

bool CellTally::has_decimal_commas() const {
  return readings_.size() == 1 && !readings_[0].is_given &&
         readings_[0].spelling.decimal_separator == ',' && is_number(readings_[0].type.kind);
}

CellTally::Verdict CellTally::verdict(bool among_decimal_commas) const {
  if (readings_.empty() && typed_majority_ > 0 && !first_text_.empty()) {
    return {.surprise = fmt::format("because of '{}', though most of its values are not; "
                                    "`null_values` or a type under `columns` changes that",
                                    abbreviate(first_text_, 40))};
  }
  // With nothing but null words, only text is sure to lose nothing.
  if (readings_.empty() || readings_[0].type.kind == Kind::kUntyped) return {};
  const Reading& first = readings_[0];
  const bool numeric = is_number(first.type.kind);
  bool ambiguous = readings_.size() > 1 && (!numeric || has_marks_);
  if (first.is_given) {
    ambiguous &=
        numeric && among_decimal_commas && readings_.back().spelling.decimal_separator == ',';
  }
  if (!ambiguous) return {first.type, first.spelling};
  return {.surprise = fmt::format("because values like '{}' can be read in more than one way; the "
                                  "source's `{}` settles it",
                                  example_, numeric ? "decimal_separator" : "date_format")};
}

}  // namespace skippr

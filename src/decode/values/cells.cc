#include "decode/values/cells.h"

#include <algorithm>

#include "base/text.h"
#include "decode/values/dates.h"
#include "decode/values/notation.h"
#include "decode/values/numbers.h"
#include "decode/values/numerals.h"

namespace skippr {
namespace {

constexpr char kOpen = Notation::kOpen;
constexpr char kMixed = Notation::kMixed;

/// Whether earlier cells of a cell's own file may have gone by other files. One with no notation
/// has had no survey.
bool may_have_borrowed(const Notation* notation) {
  return notation == nullptr || notation->has_borrowed;
}

/// Whether such cells may have got another reading than the `own` one that their file now shows.
bool belies(char own, char recalled, const Notation* notation) {
  // Without a survey, precedents that disagree are from the sample, and have lent nothing.
  return recalled != kOpen && recalled != own && (recalled != kMixed || notation != nullptr);
}

/// The mark of earlier files with this delimiter.
char recall_mark(const Spelling& spelling, char delimiter, bool is_list) {
  char mark = kOpen;
  // An older schema does not say what delimiter went with its mark.
  const char old = spelling.decimal_separator;
  if (old != 0 && (old != delimiter || is_list)) mark = old;
  for (const Precedent& earlier : spelling.precedents) {
    const bool is_alike =
        earlier.delimiter == delimiter || (delimiter == 0 && earlier.reading == '.');
    if (earlier.separator == 0 && is_alike) mark = agree(mark, earlier.reading);
  }
  return mark;
}

/// With no word to the contrary `1.250` is what it is in JSON, but not where semicolons or a
/// currency suggest thousands.
bool is_point_by_default(const Numeral& numeral, char delimiter) {
  return !numeral.digits.contains(',') && !numeral.is_in_currency() && delimiter != ';';
}

/// The decimal mark to read by; 0 if the numeral is none, or kOpen or kMixed if there is no saying.
char choose_mark(const Numeral& numeral, const Notation* notation, const Spelling& spelling,
                 bool padded, Lesson& lesson) {
  const char delimiter = notation != nullptr ? notation->delimiter : '\0';
  const char given = spelling.decimal_separator != 0 ? spelling.decimal_separator : kOpen;
  char mark = notation != nullptr ? notation->decimal_mark : given;
  if (mark == kOpen || mark == kMixed) {
    if (!numeral.has_marks()) return '.';
    const char own = own_mark(numeral, padded);
    const bool is_list = own == ',' && delimiter == ',' && may_be_list(numeral);
    if (own == 0) return 0;
    if (own == kOpen || is_list) {
      if (mark == kMixed) return kMixed;
      lesson.is_borrowed = true;
      mark = recall_mark(spelling, delimiter, is_list);
      if (mark == kOpen && is_point_by_default(numeral, delimiter)) mark = '.';
      // With no survey, only a precedent lets a later cell show that this was wrong.
      if (notation != nullptr || mark != '.') return mark;
    } else {
      mark = own;
    }
  }
  if (notation == nullptr || notation->origin == Notation::Origin::kText) {
    lesson.precedent = {.delimiter = delimiter, .reading = mark};
  }
  return mark;
}

/// The shortest telephone numbers have seven digits, and registries write `+1.5551234567`.
constexpr std::ptrdiff_t kPhoneDigits = 7;
constexpr std::ptrdiff_t kDottedPhoneDigits = 10;

Likeness likeness_of(const Numeral& numeral, bool is_whole) {
  using enum Numeral::Sign;
  if (!numeral.unit.empty() || numeral.sign == kMinus) return Likeness::kCertain;
  if (numeral.sign == kPlus) {
    const bool is_short = std::ranges::count_if(numeral.digits, is_digit) < kDottedPhoneDigits;
    return !is_whole && is_short ? Likeness::kCertain : Likeness::kCode;
  }
  if (is_whole) return numeral.sign == kLedger ? Likeness::kLikely : Likeness::kPlain;
  if (numeral.digits.find_first_of(".,+-") != std::string_view::npos) return Likeness::kCertain;
  return numeral.digits[1] == 'e' ? Likeness::kLikely : Likeness::kCode;
}

/// R and pandas have short spellings, which are words unless they stand among numbers.
CellReading read_non_finite(std::string_view text) {
  const bool is_short = text == "Inf" || text == "inf" || text == "-Inf" || text == "-inf";
  if (is_short) text = text.starts_with('-') ? "-Infinity" : "Infinity";
  Node number;
  if (!read_number(text, number)) return {};
  return {number, is_short ? Likeness::kCode : Likeness::kPlain};
}

/// The order of earlier files with this delimiter, if they agree and one wrote dates like `shape`.
char recall_order(const Spelling& spelling, const Precedent& shape, std::string_view text) {
  char order = kOpen;
  bool is_known = false;
  if (Node time; !spelling.date_format.empty()) {
    is_known = read_formatted_time(text, spelling.date_format, time);
    if (spelling.date_format.starts_with("%d")) order = 'd';
    if (spelling.date_format.starts_with("%m")) order = 'm';
  }
  for (const Precedent& earlier : spelling.precedents) {
    if (earlier.separator == 0 || earlier.delimiter != shape.delimiter) continue;
    order = agree(order, earlier.reading);
    is_known |= earlier.separator == shape.separator && earlier.year_digits == shape.year_digits &&
                agree(earlier.padding, shape.padding) != kMixed;
  }
  return is_known ? order : kOpen;
}

CellReading read_numeric_date(std::string_view text, const NumericDate& date,
                              const Notation* notation, const Spelling& spelling) {
  static const Notation kNone{.delimiter = 0};
  const Notation& file = notation != nullptr ? *notation : kNone;
  const char own = date.own_order();
  Node time;
  if (!read_formatted_time(text, date.format(own == 'm' ? 'm' : 'd'), time)) return {};
  if (date.year_digits == 2 && !is_near_today(time)) return {.doubt = Doubt::kCentury};

  CellReading reading;
  Precedent shape{
      .delimiter = file.delimiter,
      .reading = file.date_order == kOpen || file.date_order == kMixed ? own : file.date_order,
      .separator = date.separator,
      .year_digits = date.year_digits,
      .padding = file.padding != kOpen ? file.padding : date.padding};
  if (shape.reading != kOpen && !file.may_start_with_year) {
    if (may_have_borrowed(notation) &&
        belies(shape.reading, recall_order(spelling, shape, text), notation)) {
      return {.doubt = Doubt::kOtherOrder};
    }
    reading.lesson.precedent = shape;
  } else if (date.first == date.second && !file.may_start_with_year) {
    shape.reading = 'd';
  } else if (file.date_order != kMixed) {
    reading.lesson.is_borrowed = true;
    shape.reading = recall_order(spelling, shape, text);
  }
  if (shape.reading == kOpen || shape.reading == kMixed) {
    reading.doubt = Doubt::kDateOrder;
  } else if (read_formatted_time(text, date.format(shape.reading), time)) {
    reading.value = time;
  }
  return reading;
}

/// Scores, verses and the lengths of songs look like the small hours.
Likeness likeness_of_time(std::string_view text) {
  constexpr std::size_t kLength = std::string_view("09:30").size();
  if (text.size() > kLength || text.starts_with('0')) {
    return text.size() < kLength ? Likeness::kCode : Likeness::kCertain;
  }
  if (text.size() == kLength) return Likeness::kPlain;
  return text.front() < '6' ? Likeness::kCode : Likeness::kLikely;
}

}  // namespace

std::string_view describe(Doubt doubt) {
  switch (doubt) {
    case Doubt::kCentury: return "could be of more than one century";
    case Doubt::kOtherMark: return "has another decimal mark than earlier values were read by";
    case Doubt::kOtherOrder:
      return "has day and month in another order than earlier values were read in";
    case Doubt::kOtherUnit: return "is in another unit than earlier values";
    default: return "can be read in more than one way";
  }
}

std::string_view key_that_settles(Doubt doubt) {
  const bool is_of_mark = doubt == Doubt::kDecimalMark || doubt == Doubt::kOtherMark;
  return is_of_mark ? "decimal_separator" : "date_format";
}

bool is_text_cell(const Node& node) {
  return node.form == Form::kCell && node.notation != nullptr &&
         node.notation->origin == Notation::Origin::kSheetText;
}

CellReading read_number_cell(const Node& cell, const Spelling& spelling, bool is_declared,
                             std::string& scratch) {
  const std::string_view text = trim(cell.text);
  const std::optional<Numeral> numeral = split_numeral(text);
  if (!numeral) return read_non_finite(text);
  CellReading reading;
  const char mark = choose_mark(*numeral, cell.notation, spelling, is_declared, reading.lesson);
  if (mark == kOpen || mark == kMixed) reading.doubt = Doubt::kDecimalMark;
  if (mark != '.' && mark != ',') return reading;
  reading.value = read_numeral(*numeral, mark, is_declared, scratch);
  if (!reading.value) return reading;
  if (const auto& own = reading.lesson.precedent;
      own && may_have_borrowed(cell.notation) &&
      belies(mark, recall_mark(spelling, own->delimiter, /*is_list=*/false), cell.notation)) {
    return {.doubt = Doubt::kOtherMark};
  }
  const bool is_whole = reading.value->kind() != Kind::kDouble;
  reading.likeness = likeness_of(*numeral, is_whole);
  reading.lesson.unit = numeral->unit;
  if (reading.likeness == Likeness::kCode && is_whole && !is_declared &&
      std::ranges::count_if(text, is_digit) >= kPhoneDigits) {
    return {};
  }
  return reading;
}

CellReading read_time_cell(const Node& cell, const Spelling& spelling) {
  const std::string_view text = trim(cell.text);
  const std::string& given =
      cell.notation != nullptr ? cell.notation->date_format : spelling.date_format;
  Node time;
  if ((!given.empty() && read_formatted_time(text, given, time)) || read_iso_time(text, time)) {
    return {time};
  }
  if (const auto date = split_numeric_date(text)) {
    return given.empty() ? read_numeric_date(text, *date, cell.notation, spelling) : CellReading();
  }
  if (read_time_of_day(text, time)) return {time, likeness_of_time(text)};
  const auto follows = [&](std::string_view format) {
    return !format.empty() && read_formatted_time(text, format, time);
  };
  if (follows(spelling.date_format)) return {time};
  // This spares most words and numbers the search below.
  constexpr std::size_t kShortestDate = std::string_view("2031/3/4").size();
  if (Node number; text.size() < kShortestDate || std::ranges::none_of(text, is_digit) ||
                   read_number(text, number)) {
    return {};
  }
  const auto formats = common_date_formats();
  const auto format = std::ranges::find_if(formats, follows);
  if (format == formats.end()) return {};
  if (format->ends_with('y') && !is_near_today(time)) return {.doubt = Doubt::kCentury};
  return {time};
}

CellReading read_cell(const Node& cell, const Spelling& spelling, std::string& scratch) {
  if (is_text_cell(cell)) return {};
  CellReading reading = read_time_cell(cell, spelling);
  if (reading.value || reading.doubt != Doubt::kNone) return reading;
  if (const auto truth = read_boolean(trim(cell.text))) return {truth};
  return read_number_cell(cell, spelling, /*is_declared=*/false, scratch);
}

}  // namespace skippr

#include <algorithm>
#include <bitset>
#include <utility>

#include "base/text.h"
#include "decode/values/convert.h"
#include "decode/values/dates.h"
#include "decode/values/notation.h"
#include "decode/values/numbers.h"
#include "decode/values/numerals.h"
#include "decode/vectors/search.h"

namespace skippr {
namespace {

/// Counts one more piece of evidence.
void vote(char& outcome, char choice) { outcome = agree(outcome, choice); }

/// The digits that end `text`, and those that start it.
std::size_t trailing_digits(std::string_view text) {
  return std::find_if_not(text.rbegin(), text.rend(), is_digit) - text.rbegin();
}

std::size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

/// Whether digits around a point belong to a time or an address, by what is on their two sides.
bool is_part_of_more(std::string_view left, std::string_view right) {
  return left.ends_with(':') || left.ends_with('.') ||
         (right.size() > 1 && right[0] == '.' && is_digit(right[1]));
}

/// Whether `mark` stands somewhere between digits of which `suits` approves, given their counts.
template <typename Test>
bool has_between_digits(std::string_view text, char mark, Test suits) {
  for (std::size_t at = 0;
       (at = find_between_digits(text, mark, at + 1)) != std::string_view::npos;) {
    const std::size_t before = trailing_digits(text.substr(0, at));
    const std::size_t after = leading_digits(text.substr(at + 1));
    if (!suits(before, after)) continue;
    if (mark != '.' || !is_part_of_more(text.substr(0, at - before), text.substr(at + 1 + after))) {
      return true;
    }
  }
  return false;
}

bool may_be_grouped(std::size_t before, std::size_t after) { return before <= 3 && after == 3; }

bool has_comma_in_quotes(std::string_view text) {
  for (auto open = text.find('"'); open != std::string_view::npos;) {
    const auto close = text.find('"', open + 1);
    const auto any = [](std::size_t, std::size_t) { return true; };
    if (has_between_digits(text.substr(open, close - open), ',', any)) return true;
    open = close == std::string_view::npos ? close : text.find('"', close + 1);
  }
  return false;
}

/// Quoted cells such as `12,50` among commas. They are numbers if they look formatted as such.
struct Pairs {
  static constexpr std::size_t kLongest = 31;

  std::bitset<kLongest + 1> first_lengths;
  std::bitset<kLongest + 1> second_lengths;

  void add(std::string_view digits) {
    first_lengths.set(std::min(leading_digits(digits), kLongest));
    second_lengths.set(std::min(trailing_digits(digits), kLongest));
  }

  bool have_fixed_places() const {
    return first_lengths.count() > 1 && second_lengths.count() == 1 && !second_lengths[1];
  }
};

/// Dates with a short year. If their first part varies less than their last, it may be the year.
struct ShortDates {
  std::bitset<100> firsts;
  std::bitset<100> lasts;
  bool could_be_reversed = true;

  void add(const NumericDate& date) {
    could_be_reversed &= date.year_digits == 2 && date.padding != '1' && date.year >= 1 &&
                         date.year <= 31 && date.second <= 12;
    if (!could_be_reversed) return;
    firsts.set(date.first);
    lasts.set(date.year);
  }

  bool may_start_with_year(char separator) const {
    return could_be_reversed && firsts.count() < lasts.count() + (separator == '-' ? 1 : 0);
  }
};

}  // namespace

struct NotationSurvey::Column {
  std::int64_t numbers = 0;
  std::int64_t others = 0;
  char firm_mark = Notation::kOpen;
  bool needs_mark = false;
  Pairs pairs;

  char order = Notation::kOpen;
  bool needs_order = false;
  char separator = 0;
  char padding = Notation::kOpen;
  ShortDates short_dates;

  char mark() const {
    return firm_mark == Notation::kOpen && pairs.have_fixed_places() ? ',' : firm_mark;
  }

  bool may_start_with_year() const {
    return order == 'd' && short_dates.may_start_with_year(separator);
  }

  void add(const NumericDate& date) {
    vote(order, date.own_order());
    needs_order |= date.own_order() == Notation::kOpen && date.first != date.second;
    separator = date.separator;
    // `4/03/2031` is not padded, though a part of it is.
    if (padding != '1' && date.padding != Notation::kOpen) padding = date.padding;
    short_dates.add(date);
  }

  /// False if it is no number.
  bool add(const Numeral& numeral, bool is_among_commas) {
    if (!numeral.has_marks()) return true;
    // One more plain fraction tells nothing, and most cells are such.
    if (Node plain; firm_mark == '.' && read_number(numeral.digits, plain)) return true;
    const char own = own_mark(numeral);
    if (own == 0) return false;
    const bool is_pair = own == ',' && is_among_commas && may_be_list(numeral);
    if (is_pair) pairs.add(numeral.digits);
    needs_mark |= is_pair || own == Notation::kOpen;
    if (!is_pair) vote(firm_mark, own);
    return true;
  }
};

NotationSurvey::NotationSurvey(std::size_t columns, char delimiter, Spelling given)
    : delimiter_(delimiter), given_(std::move(given)), columns_(columns) {}

NotationSurvey::NotationSurvey(const NotationSurvey&) = default;
NotationSurvey::NotationSurvey(NotationSurvey&&) noexcept = default;
NotationSurvey& NotationSurvey::operator=(const NotationSurvey&) = default;
NotationSurvey& NotationSurvey::operator=(NotationSurvey&&) noexcept = default;
NotationSurvey::~NotationSurvey() = default;

void NotationSurvey::observe(std::size_t column, std::string_view cell, bool quoted) {
  if (column >= columns_.size()) return;
  Column& evidence = columns_[column];
  cell = trim(cell);
  if (const auto date = split_numeric_date(cell)) {
    if (given_.date_format.empty()) evidence.add(*date);
    ++evidence.others;
  } else if (const auto numeral = split_numeral(cell);
             numeral && evidence.add(*numeral, quoted && delimiter_ == ',')) {
    ++evidence.numbers;
  } else if (!is_null_word(cell)) {
    ++evidence.others;
  }
}

/// Only a column of nothing but numbers speaks for the others, but one of mostly numbers may
/// object.
char NotationSurvey::shared_mark() const {
  if (given_.decimal_separator != 0) return given_.decimal_separator;
  char spoken = Notation::kOpen;
  char heard = Notation::kOpen;
  for (const Column& column : columns_) {
    if (column.others == 0) vote(spoken, column.mark());
    if (column.others < column.numbers) vote(heard, column.mark());
  }
  const bool is_opposed = heard != spoken && (spoken != Notation::kOpen || heard != '.');
  return is_opposed ? Notation::kMixed : spoken;
}

char NotationSurvey::shared_order(char separator) const {
  char order = Notation::kOpen;
  for (const Column& column : columns_) {
    if ((separator == 0 || column.separator == separator) && !column.may_start_with_year()) {
      vote(order, column.order);
    }
  }
  return order;
}

bool NotationSurvey::has_doubts() const {
  const char shared = shared_mark();
  const bool lacks_mark = shared == Notation::kOpen || shared == Notation::kMixed;
  return std::ranges::any_of(columns_, [&](const Column& column) {
    return (lacks_mark && column.needs_mark && column.mark() == Notation::kOpen &&
            column.others < column.numbers) ||
           (column.needs_order && column.order == Notation::kOpen) || column.may_start_with_year();
  });
}

bool NotationSurvey::could_matter(std::string_view text) const {
  if (shared_mark() == Notation::kOpen) {
    if (has_between_digits(text, '.', may_be_grouped)) return true;
    if (delimiter_ == ',' ? has_comma_in_quotes(text)
                          : has_between_digits(text, ',', may_be_grouped)) {
      return true;
    }
  }
  const auto may_get_dates = [](const Column& column) {
    return column.order == Notation::kOpen &&
           (column.separator != 0 || column.numbers + column.others == 0);
  };
  const auto is_short = [](std::size_t before, std::size_t after) {
    return before <= 2 && after == 4;
  };
  return given_.date_format.empty() && std::ranges::any_of(columns_, may_get_dates) &&
         has_between_digits(text, '/', is_short);
}

std::vector<Notation> NotationSurvey::conclude() const {
  const char mark = shared_mark();
  constexpr std::string_view kSeparators("/.-\0", 4);
  std::string orders;
  for (const char separator : kSeparators) orders += shared_order(separator);

  std::vector<Notation> notations;
  notations.reserve(columns_.size());
  for (const Column& column : columns_) {
    const bool has_own_mark = given_.decimal_separator == 0 && column.mark() != Notation::kOpen;
    notations.push_back({.delimiter = delimiter_,
                         .decimal_mark = has_own_mark ? column.mark() : mark,
                         .date_order = column.order != Notation::kOpen
                                           ? column.order
                                           : orders[kSeparators.find(column.separator)],
                         .padding = column.padding,
                         .may_start_with_year = column.may_start_with_year(),
                         .needs_mark = column.needs_mark,
                         .needs_order = column.needs_order,
                         .date_format = given_.date_format});
  }
  return notations;
}

}  // namespace skippr

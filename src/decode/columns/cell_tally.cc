#include "decode/columns/cell_tally.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/values/convert.h"
#include "decode/values/numbers.h"
#include "decode/values/numerals.h"

namespace skippr {
namespace {

std::string in_quotes(std::string_view cell) {
  return fmt::format("'{}'", abbreviate(printable(trim(cell)), 40));
}

std::string explain(Doubt doubt, std::string_view cell) {
  return fmt::format("because values like {} {}; the source's `{}` settles it", in_quotes(cell),
                     describe(doubt), key_that_settles(doubt));
}

/// The doubt about a cell that is clear enough by itself, if its column has it both ways.
Doubt doubt_from_neighbours(const Node& cell, const CellReading& reading) {
  if (cell.notation == nullptr || !reading.lesson.precedent) return Doubt::kNone;
  if (is_number(reading.value->kind())) {
    return cell.notation->decimal_mark == Notation::kMixed ? Doubt::kDecimalMark : Doubt::kNone;
  }
  return cell.notation->date_order == Notation::kMixed ? Doubt::kDateOrder : Doubt::kNone;
}

}  // namespace

void VersionSpotter::observe(std::string_view cell) {
  if (is_ruled_out_ || std::ranges::all_of(cell, is_digit)) return;
  const std::string_view major = cell.substr(0, cell.find('.'));
  const std::string_view minor = cell.substr(std::min(major.size() + 1, cell.size()));
  const bool is_short = minor.size() == 1 || (minor.size() == 2 && minor.front() != '0');
  if (!is_short || !std::ranges::all_of(major, is_digit) || !std::ranges::all_of(minor, is_digit)) {
    is_ruled_out_ = true;
    minors_.clear();
    return;
  }
  std::size_t number = 0;
  std::from_chars(minor.begin(), minor.end(), number);
  minors_[std::string(major)].set(number);
}

std::string VersionSpotter::evidence() const {
  for (const auto& [major, minors] : minors_) {
    const auto pair = [&](std::size_t a, std::size_t b) {
      return fmt::format("'{0}.{1}' and '{0}.{2}'", major, a, b);
    };
    for (std::size_t minor = 1; minor < 10; ++minor) {
      // A high one is a price such as 1.50, unless it continues a count.
      const bool is_reached = minor <= 2 || minors[(minor * 10) - 1];
      if (minors[minor] && minors[minor * 10] && is_reached) return pair(minor, minor * 10);
    }
    if (minors[9] && minors[10]) return pair(9, 10);
  }
  return {};
}

void CellTally::observe(const Node& cell) {
  if (try_to_count_plain(cell) || is_null_word(cell.text)) return;
  std::string scratch;
  const CellReading reading = read_cell(cell, *given_, scratch);
  if (reading.lesson.is_borrowed) {
    set_aside(cell);
  } else {
    count(cell, reading);
    // `NaN` and `Inf` show nothing of their file.
    const bool is_plain = reading.value && is_number(reading.value->kind()) &&
                          std::ranges::any_of(cell.text, is_digit) && cell.notation != nullptr &&
                          cell.notation->date_format.empty() && given_->date_format.empty();
    if (is_plain) known_notation_ = *cell.notation;
  }
}

/// Once a number has shown how its file writes them, those in JSON's grammar need only counting.
bool CellTally::try_to_count_plain(const Node& cell) {
  Node number;
  if (!known_notation_ || cell.notation == nullptr || *cell.notation != *known_notation_ ||
      !read_number(cell.text, number)) {
    return false;
  }
  const bool is_whole = number.kind() == Kind::kLong;
  const bool is_fraction = number.kind() == Kind::kDouble && known_notation_->decimal_mark == '.' &&
                           cell.text.contains('.');
  if (!is_whole && !is_fraction) return false;
  const Likeness likeness =
      is_whole && !cell.text.starts_with('-') ? Likeness::kPlain : Likeness::kCertain;
  types_.add(number);
  least_ = std::min(least_, likeness);
  most_ = std::max(most_, likeness);
  if (!is_whole || cell.text.starts_with('-')) versions_.observe(cell.text);
  has_bare_number_ = has_bare_number_ || !suits_percentages(cell);
  return true;
}

void CellTally::set_aside(const Node& cell) {
  std::string form(cell.text);
  std::ranges::replace_if(form, [](char c) { return c > '0' && c <= '9'; }, '1');
  std::optional<Notation> notation;
  if (cell.notation != nullptr) {
    notation = *cell.notation;
    form += {notation->delimiter, notation->padding, notation->date_order};
  }
  unsettled_.try_emplace(std::move(form), std::string(cell.text), std::move(notation));
}

void CellTally::count(const Node& cell, const CellReading& reading) {
  if (reading.doubt != Doubt::kNone) {
    object(explain(reading.doubt, cell.text));
    return;
  }
  if (!reading.value) {
    if (texts_++ == 0) first_text_ = in_quotes(cell.text);
    return;
  }
  if (const Doubt doubt = doubt_from_neighbours(cell, reading); doubt != Doubt::kNone) {
    object(explain(doubt, cell.text));
  }
  types_.add(*reading.value);
  least_ = std::min(least_, reading.likeness);
  most_ = std::max(most_, reading.likeness);
  if (reading.lesson.precedent) spelling_.add(*reading.lesson.precedent);
  if (!is_number(reading.value->kind())) return;
  versions_.observe(trim(cell.text));
  count_unit(cell, reading);
}

void CellTally::count_unit(const Node& cell, const CellReading& reading) {
  const std::string_view unit = reading.lesson.unit;
  if (unit.empty()) {
    has_bare_number_ |= !suits_percentages(cell);
  } else if (spelling_.unit.empty()) {
    spelling_.unit = unit;
  } else if (spelling_.unit != unit) {
    object(fmt::format("because it has values in both {} and {}", spelling_.unit, unit));
  }
}

void CellTally::object(std::string reason) {
  if (objection_.empty()) objection_ = std::move(reason);
}

CellTally::Verdict CellTally::verdict() const {
  CellTally all = *this;
  for (const auto& [form, unsettled] : unsettled_) {
    Node cell;
    set_cell(cell, unsettled.text, unsettled.notation ? &*unsettled.notation : nullptr);
    std::string scratch;
    all.count(cell, read_cell(cell, spelling_, scratch));
  }
  if (all.spelling_.unit == kPercent && all.has_bare_number_) {
    all.object("because only some of its values are percentages");
  }
  if (const std::string versions = all.versions_.evidence(); !versions.empty()) {
    all.object(
        fmt::format("because {} may be versions; a type under `columns` changes that", versions));
  }
  return all.conclude();
}

CellTally::Verdict CellTally::conclude() const {
  Verdict text{.is_text = true, .spelling = *given_};
  if (texts_ > 0) {
    if (types_.total() > texts_) {
      text.surprise = fmt::format(
          "because of {}, though most of its values are not; `null_values` or a type under "
          "`columns` changes that",
          first_text_);
    }
    return text;
  }
  text.surprise = objection_;
  const Likeness needed = least_ == Likeness::kCode ? Likeness::kCertain : Likeness::kPlain;
  const bool is_unproven = least_ < Likeness::kPlain && most_ < needed;
  const bool is_mixed = types_.choose(/*may_split=*/false).kind == Kind::kString;
  if (!objection_.empty() || is_unproven || is_mixed) return text;
  return {.types = types_, .spelling = spelling_};
}

}  // namespace skippr

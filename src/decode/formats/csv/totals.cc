#include "decode/formats/csv/totals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// Labels are looked for, and sums kept, in this many of the first columns.
constexpr std::size_t kLabelColumns = 8;
constexpr std::size_t kSummedColumns = 256;
/// How many subtotals a total of the next level may span. The grand total may span any number.
constexpr std::size_t kMaxStarts = 64;
/// More than this are a category of the data.
constexpr std::size_t kMaxTotals = 1'000'000;

enum class Label : std::uint8_t { kNone, kPossible, kUnmistakable };

Label judge_word(std::string_view word) {
  static constexpr auto kPossible = std::to_array<std::string_view>(
      {"total", "totals", "totale", "totales", "totali", "totaal", "totalt", "totaux", "sum",
       "summe", "summa", "suma", "gesamt", "insgesamt", "razem", "Итого", "Всего", "合計", "合计"});
  static constexpr auto kUnmistakable = std::to_array<std::string_view>(
      {"subtotal", "subtotals", "sub-total", "subtotaal", "sous-total", "zwischensumme",
       "gesamtsumme", "gesamtergebnis", "小計", "小计", "総計", "总计"});
  const auto is_it = [&](std::string_view known) {
    return known.size() == word.size() && equals_ignoring_case(known, word);
  };
  if (std::ranges::any_of(kUnmistakable, is_it)) return Label::kUnmistakable;
  return std::ranges::any_of(kPossible, is_it) ? Label::kPossible : Label::kNone;
}

/// As in `Total`, `Total North`, `North total` and `** Subtotal:`.
Label judge_label(std::string_view cell) {
  constexpr std::string_view kDecoration = " *:()";
  const std::size_t begin = cell.find_first_not_of(kDecoration);
  if (begin == std::string_view::npos) return Label::kNone;
  const std::string_view text = cell.substr(begin, cell.find_last_not_of(kDecoration) + 1 - begin);
  if (is_digit(text.front()) && is_digit(text.back())) return Label::kNone;
  const std::string_view first = text.substr(0, text.find_first_of(" :"));
  const std::string_view last = text.substr(text.rfind(' ') + 1);
  const Label label = std::max(judge_word(first), first == last ? Label::kNone : judge_word(last));
  const bool is_stressed = trim(cell).ends_with(':') || equals_ignoring_case(first, "grand") ||
                           equals_ignoring_case(first, "sub");
  return label != Label::kNone && is_stressed ? Label::kUnmistakable : label;
}

/// `cell` without the sign of a currency or a percentage, and with a minus for brackets.
std::string bare_number(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "%", ")"}) {
    if (const std::size_t at = text.find(sign); at != std::string::npos)
      text.erase(at, sign.size());
  }
  std::ranges::replace(text, '(', '-');
  if (text.ends_with("\u00a0")) text.resize(text.size() - 2);
  return std::string(trim(text));
}

std::optional<double> read_double(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool is_read = error == std::errc() && end == text.end() && std::isfinite(value);
  return is_read ? std::optional(value) : std::nullopt;
}

/// Half a unit of the last digit.
double rounding_error(std::string_view number) {
  const std::size_t point = number.find('.');
  if (point == std::string_view::npos) return 0.5;
  return 0.5 * std::pow(0.1, static_cast<double>(number.size() - point - 1));
}

}  // namespace

std::optional<std::size_t> find_total_label(const CsvRow& row) {
  const auto has_digit = [](const CsvCell& cell) {
    return std::ranges::any_of(cell.text, is_digit);
  };
  for (std::size_t index = 0; index < std::min(row.cells.size(), kLabelColumns); ++index) {
    if (judge_label(row.cells[index].text) != Label::kNone &&
        std::ranges::any_of(row.cells | std::views::drop(index + 1), has_digit)) {
      return index;
    }
  }
  return std::nullopt;
}

bool may_have_total(std::string_view text) {
  const auto is = [&](std::size_t at, char small) {
    return static_cast<std::uint8_t>((text[at] | 0x20) == small);
  };
  const auto starts_at = [&](std::size_t at) {
    return is(at, 't') & is(at + 1, 'o') & is(at + 2, 't') & is(at + 3, 'a');
  };
  // Blocks of a fixed size with no branches are what compilers turn into vector code.
  constexpr std::size_t kBlock = 256;
  for (; text.size() >= kBlock + 3; text.remove_prefix(kBlock)) {
    std::uint8_t found = 0;
    for (std::size_t at = 0; at < kBlock; ++at) found |= is(at + 1, 'o') & is(at + 2, 't');
    if (found == 0) continue;
    found = 0;
    for (std::size_t at = 0; at < kBlock; ++at) found |= starts_at(at);
    if (found != 0) return true;
  }
  return text.size() >= 4 && std::ranges::any_of(std::views::iota(0UZ, text.size() - 3), starts_at);
}

TotalFinder::TotalFinder(std::size_t columns)
    : ranges_(std::min(columns, kSummedColumns)), previous_(ranges_.size()) {
  sums_.columns.resize(ranges_.size());
  starts_.push_back(sums_);
}

TotalFinder::Readings TotalFinder::read_amounts(std::string_view cell) {
  if (std::ranges::none_of(cell, is_digit)) return {};
  const auto read = [](std::string_view number) {
    return read_double(number).transform(
        [&](double value) { return Amount{value, rounding_error(number)}; });
  };
  if (const auto whole = cell.contains('.') ? std::nullopt : read(cell)) return {whole, whole};
  const std::string bare = bare_number(cell);
  std::string number;
  const auto read_with = [&](char mark) {
    return respell_number(bare, mark, /*padded=*/true, number) ? read(number) : std::nullopt;
  };
  return {read_with('.'), read_with(',')};
}

void TotalFinder::add(const CsvRow& row, std::int64_t offset) {
  if (totals_.size() > kMaxTotals) return;
  const auto label = find_total_label(row);
  if (!label) return take_as_data(row);
  Candidate candidate = describe(row, *label, offset);
  if (take_as_total(candidate)) return;
  const bool is_first = sums_.rows == 0;
  take_as_data(row);
  has_namesake_ |= !is_first;
  if (!is_first) return;
  first_ = std::move(candidate);
  through_first_ = sums_;
  starts_.push_back(sums_);
}

TotalFinder::Candidate TotalFinder::describe(const CsvRow& row, std::size_t label,
                                             std::int64_t offset) const {
  Candidate candidate{.offset = offset,
                      .amounts = std::vector<Readings>(previous_.size()),
                      .stands_out = judge_label(row.cells[label].text) == Label::kUnmistakable};
  for (std::size_t column = 0; column < previous_.size(); ++column) {
    const auto cell = column < row.cells.size() ? trim(row.cells[column].text) : "";
    Readings& amounts = candidate.amounts[column];
    if (column > label) amounts = read_amounts(cell);
    if (cell.empty() || cell == "-") {
      candidate.stands_out |= cell != previous_[column] && !previous_[column].empty();
    } else if (column != label && !amounts[0] && !amounts[1]) {
      const bool is_generic =
          ascii_lower(cell).starts_with("all") || judge_label(cell) != Label::kNone;
      candidate.has_details |= cell != previous_[column] && !is_generic;
    }
  }
  return candidate;
}

TotalFinder::Tally TotalFinder::compare(const Candidate& candidate, const Sums& start) const {
  Tally tally;
  for (std::size_t column = 0; column < candidate.amounts.size(); ++column) {
    bool is_number = false;
    bool is_sum = false;
    bool is_near = false;
    bool is_average = false;
    for (const std::size_t mark : {0, 1}) {
      const std::optional<Amount>& own = candidate.amounts[column][mark];
      if (!own) continue;
      const Amount& from = start.columns[column][mark];
      const Amount& to = sums_.columns[column][mark];
      const double gap = std::abs(to.value - from.value - own->value);
      // Small counts are exact, so they may be off by less than fractions may.
      const double share = own->error < 0.5 ? 0.01 : 0.001;
      const bool could_be_rounded = gap <= own->error + to.error - from.error;
      const std::optional<Range>& range = ranges_[column][mark];
      is_number = true;
      is_near |= could_be_rounded;
      is_sum |= could_be_rounded && gap < share * std::abs(own->value);
      is_average |= range && own->value >= range->least && own->value <= range->most;
    }
    if (is_sum) {
      ++tally.sums;
    } else if (is_number && !is_near) {
      ++(is_average ? tally.averages : tally.others);
    }
  }
  return tally;
}

std::optional<TotalFinder::Total> TotalFinder::match(const Candidate& candidate,
                                                     const Sums& start) const {
  const std::int64_t rows = sums_.rows - start.rows;
  const Tally tally = compare(candidate, start);
  if (rows == 0 || tally.sums <= tally.others) return std::nullopt;
  // One sum may be chance. The third of any count, for one, is the sum of the two before it.
  const bool looks_like_data = candidate.has_details || (rows < 3 && tally.averages > 0);
  if (tally.sums == 1 && !candidate.stands_out && looks_like_data) return std::nullopt;
  return Total{candidate.offset, candidate.stands_out, tally.sums > 1, rows};
}

bool TotalFinder::take_as_total(const Candidate& candidate) {
  for (std::size_t index = starts_.size(); index-- > 0;) {
    const std::optional<Total> total = match(candidate, starts_[index]);
    if (!total) continue;
    totals_.push_back(*total);
    ends_with_total_ = true;
    starts_.resize(index + 1);
    if (starts_.size() == kMaxStarts) starts_.erase(starts_.begin() + 2);
    starts_.push_back(sums_);
    return true;
  }
  return false;
}

void TotalFinder::take_as_data(const CsvRow& row) {
  bool has_amounts = false;
  for (std::size_t column = 0; column < previous_.size(); ++column) {
    previous_[column] = column < row.cells.size() ? trim(row.cells[column].text) : "";
    const Readings amounts = read_amounts(previous_[column]);
    for (const std::size_t mark : {0, 1}) {
      if (!amounts[mark]) continue;
      const auto [value, error] = *amounts[mark];
      has_amounts = true;
      sums_.columns[column][mark].value += value;
      sums_.columns[column][mark].error += error;
      std::optional<Range>& range = ranges_[column][mark];
      const Range before = range.value_or(Range{value, value});
      range = Range{std::min(before.least, value), std::max(before.most, value)};
    }
  }
  if (!has_amounts) return;
  ++sums_.rows;
  ends_with_total_ = false;
}

std::vector<std::int64_t> TotalFinder::finish() const {
  std::vector<std::int64_t> offsets;
  if (totals_.size() > kMaxTotals) return offsets;
  if (const auto top = match(first_, through_first_); top && top->rows > 1 && !has_namesake_) {
    offsets.push_back(top->offset);
  }
  for (const Total& total : totals_) {
    const bool is_last = ends_with_total_ && &total == &totals_.back();
    const bool is_borne_out = !has_namesake_ && (total.has_several_sums || totals_.size() > 1);
    if (total.stands_out || is_borne_out || (is_last && total.rows > 1)) {
      offsets.push_back(total.offset);
    } else if (is_last) {
      throw Error(ErrorKind::kSource,
                  "the last row may be the total of the one row above it, or a row of data",
                  "Set `skip_footer: 1` if it is a total, or `skip_footer: 0` if it is data.");
    }
  }
  return offsets;
}

}  // namespace skippr

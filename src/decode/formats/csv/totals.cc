#include "decode/formats/csv/totals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/csv/total_label.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// Sums are kept for this many of the first columns.
constexpr std::size_t kSummedColumns = 256;
/// How many subtotals a total of the next level may span. The grand total may span any number.
constexpr std::size_t kMaxStarts = 64;
/// More than this are a category of the data.
constexpr std::size_t kMaxTotals = 1'000'000;
constexpr std::size_t kMaxStatistics = 8;
/// Numbers that add up to less than this often do so by chance.
constexpr double kTellingSum = 30;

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
  if (!label && is_statistic(row)) {
    if (ends_with_total_ && !has_statistics_ && statistics_.size() < kMaxStatistics) {
      return statistics_.push_back(offset);
    }
    has_statistics_ = true;
  }
  if (!label && lacks_key(row)) consider_unlabelled(row, offset);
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
  const TotalLabel kind = judge_total_label(row.cells[label].text);
  Candidate candidate{.offset = offset,
                      .amounts = std::vector<Readings>(previous_.size()),
                      .stands_out = kind == TotalLabel::kUnmistakable,
                      .is_in_name = kind == TotalLabel::kInName};
  for (std::size_t column = 0; column < previous_.size(); ++column) {
    const auto cell = column < row.cells.size() ? trim(row.cells[column].text) : "";
    Readings& amounts = candidate.amounts[column];
    if (column > label) amounts = read_amounts(cell);
    if (cell.empty() || cell == "-") {
      candidate.stands_out |= cell != previous_[column] && !previous_[column].empty();
    } else if (column != label && !amounts[0] && !amounts[1]) {
      const bool is_generic =
          ascii_lower(cell).starts_with("all") || judge_total_label(cell) != TotalLabel::kNone;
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
      const Readings& own = candidate.amounts[column];
      tally.largest_sum = std::max(tally.largest_sum, std::abs((own[0] ? own[0] : own[1])->value));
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
  const bool is_telling = tally.largest_sum >= kTellingSum && rows > 2;
  // Some numbers, such as counts of distinct users, do not add up.
  const int excused = is_telling && !candidate.is_in_name && !candidate.has_details ? 1 : 0;
  if (rows == 0 || tally.sums + excused <= tally.others) return std::nullopt;
  // One sum may be chance. The third of any count, for one, is the sum of the two before it.
  const bool looks_like_data = candidate.has_details || (rows < 3 && tally.averages > 0);
  if (tally.sums == 1 && !candidate.stands_out && looks_like_data) return std::nullopt;
  const bool is_slim = rows == 1 || (!is_telling && tally.sums == 1 && !candidate.stands_out);
  return Total{candidate.offset, candidate.stands_out, tally.sums > 1, rows,
               candidate.is_in_name && is_slim};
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

void TotalFinder::consider_unlabelled(const CsvRow& row, std::int64_t offset) {
  if (std::exchange(has_keyless_row_, true) || sums_.rows < 3) return;
  Candidate candidate = describe(row, 0, offset);
  candidate.stands_out = false;
  candidate.is_in_name = true;
  if (!candidate.has_details) unlabelled_ = match(candidate, starts_.front());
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
  statistics_.clear();
  ends_with_total_ = false;
}

std::vector<std::int64_t> TotalFinder::finish() const {
  std::vector<std::int64_t> offsets;
  if (totals_.size() > kMaxTotals) return offsets;
  if (const auto top = match(first_, through_first_);
      top && top->rows > 1 && !top->may_be_chance && !has_namesake_) {
    offsets.push_back(top->offset);
  }
  for (const Total& total : totals_) {
    const bool is_last = ends_with_total_ && &total == &totals_.back();
    const bool is_borne_out = !has_namesake_ && (total.has_several_sums || totals_.size() > 1);
    const bool is_sure = total.stands_out || is_borne_out || (is_last && total.rows > 1);
    if (is_sure && (!total.may_be_chance || totals_.size() > 1)) {
      offsets.push_back(total.offset);
    } else if (is_last) {
      throw Error(ErrorKind::kSource,
                  "the last row may be the total of those above it, or a row of data",
                  "Set `skip_footer: 1` if it is a total, or `skip_footer: 0` if it is data.");
    }
  }
  offsets.append_range(statistics_);
  if (unlabelled_ && !unlabelled_->may_be_chance && unlabelled_->rows + 1 == sums_.rows) {
    offsets.push_back(unlabelled_->offset);
  }
  std::ranges::sort(offsets);
  return offsets;
}

}  // namespace skippr

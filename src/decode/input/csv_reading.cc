#include "decode/input/csv_reading.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/total_label.h"
#include "decode/formats/csv/totals.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// Calls `visit` with each row that would be a record.
void for_each_record(std::string_view rows, const CsvShape& shape, auto visit) {
  const Asides asides(shape);
  for (CsvScanner scanner(rows, shape.dialect, /*complete=*/true);
       const CsvRow* row = scanner.next();) {
    if (!row->malformed && !row->is_blank() && asides.classify(*row).empty()) visit(*row);
  }
}

/// Whether some row of a file's `tail` looks like a total, or the last with several cells may be
/// one.
bool may_end_with_totals(std::string_view tail, const CsvShape& shape) {
  bool has_likely = false;
  bool ends_with_label = false;
  int keyless = 0;
  for_each_record(tail, shape, [&](const CsvRow& row) {
    has_likely = has_likely || looks_like_total(row);
    if (std::ranges::count(row.cells, "", &CsvCell::text) + 1 < std::ssize(row.cells)) {
      ends_with_label = find_total_label(row) || (lacks_key(row) && ++keyless == 1);
    }
  });
  return has_likely || ends_with_label;
}

/// Whether `row` has words where the table has values, as a note under it would.
bool may_be_note(const CsvRow& row, const CsvShape& shape) {
  const std::string_view first = trim(row.cells.front().text);
  return shape.starts_with_value && first.contains(' ') && !is_digit(first.front()) &&
         look_of(first) == Look::kWord;
}

}  // namespace

CsvReading::CsvReading(SniffedCsv sniffed, const ReadOptions& options, CsvPasses::Access access,
                       std::optional<CsvState> earlier)
    : sniffed_(std::move(sniffed)),
      options_(options),
      earlier_(std::move(earlier)),
      passes_(std::move(access), sniffed_.text, sniffed_.complete, sniffed_.head.data_offset),
      shape_(std::make_shared<const CsvShape>(std::move(sniffed_.head.shape))),
      is_quoting_open_(sniffed_.head.quoting.has_value()),
      has_met_quoting_(earlier_ && earlier_->has_met_quoting),
      are_totals_open_(options.csv.skip_footer != 0),
      follows_from_head_(!sniffed_.is_inherited) {}

CsvShape& CsvReading::edit_shape() {
  // Chunks that have been given keep the old one.
  const auto copy = std::make_shared<CsvShape>(*shape_);
  shape_ = copy;
  return *copy;
}

void CsvReading::survey() {
  notice_quoting(sniffed_.text.substr(sniffed_.head.data_offset));
  if (observe_head()) settle_totals(0);
  if (sniffed_.complete) {
    are_totals_open_ = false;
    notation_.reset();
    compare_with_earlier();
  }
  if (notation_ && notation_->has_doubts()) settle_notations();
}

void CsvReading::survey_head_only() {
  observe_head();
  sniffed_.head.quoting.reset();
  is_quoting_open_ = are_totals_open_ = false;
  notation_.reset();
}

bool CsvReading::observe_head() {
  if (!dialect().is_sheet) {
    notation_.emplace(shape_->columns.size(), dialect().delimiter, options_.spelling);
  }
  bool has_label = false;
  const bool has_unnamed = !std::ranges::all_of(shape_->columns, &CsvShape::Column::named);
  CsvShape& shape = edit_shape();
  passes_.visit_head(dialect(), [&](std::string_view rows, std::int64_t offset, bool is_last) {
    has_label = observe(rows, is_last);
    surveyed_ = offset + std::ssize(rows);
    for_each_record(has_unnamed ? rows : "", shape, [&](const CsvRow& row) {
      for (auto [column, cell] : std::views::zip(shape.columns, row.cells)) {
        column.is_used |= !trim(cell.text).empty();
      }
    });
  });
  if (notation_) shape.notations = notation_->conclude();
  notation_text_ = notations_to_text(shape.notations);
  return has_label;
}

bool CsvReading::observe(std::string_view rows, bool is_last) {
  if (is_last) rows = tail().without_skipped(rows);
  bool has_label = false;
  for_each_record(rows, *shape_, [&](const CsvRow& row) {
    const std::optional<std::size_t> label = find_total_label(row);
    has_label =
        has_label || (sniffed_.complete ? label || lacks_key(row) : label && looks_like_total(row));
    if (!notation_ || may_be_note(row, *shape_)) return;
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const CsvCell& cell = row.cells[column];
      if (column == label || std::ranges::contains(shape_->null_values, trim(cell.text))) continue;
      notation_->observe(column, cell.text, cell.quoted);
    }
  });
  return has_label;
}

void CsvReading::notice_quoting(std::string_view text) {
  const std::optional<QuotingTrial>& trial = sniffed_.head.quoting;
  if ((has_met_quoting_ && !is_quoting_open_) || !trial || !trial->could_matter(text)) return;
  has_met_quoting_ = true;
  settle_quoting();
}

void CsvReading::settle_quoting() {
  if (!std::exchange(is_quoting_open_, false)) return;
  QuotingTrial trial = *sniffed_.head.quoting;
  passes_.examine(trial);
  if (trial.is_unclear()) {
    throw Error(ErrorKind::kSource,
                "two lines may be one row with a line break in quotes, or two with a quote each",
                "Set `quote: '\"'` if cells are quoted, or `quote: none` if quotes are text.");
  }
  const CsvDialect verdict = trial.verdict();
  is_misread_ |= earlier_ && earlier_->has_met_quoting && !options_.csv.quote &&
                 !options_.csv.escape &&
                 (verdict.quote != earlier_->quote || verdict.escape != earlier_->escape);
  if (verdict == dialect()) return;
  edit_shape().dialect = verdict;
  follows_from_head_ = false;
}

void CsvReading::notice_rows(std::string_view rows, std::int64_t offset) {
  if (const auto total = are_totals_open_ ? find_likely_total(rows, dialect()) : std::nullopt) {
    settle_totals(offset + static_cast<std::int64_t>(*total));
  }
  const auto known = std::clamp<std::int64_t>(surveyed_ - offset, 0, std::ssize(rows));
  notice_notation(rows.substr(known));
}

void CsvReading::notice_notation(std::string_view text) {
  if (!notation_ || !notation_->could_matter(text)) return;
  const std::vector<Notation> before = shape_->notations;
  settle_notations();
  if (!contradicts(before, shape_->notations)) return;
  throw Error(ErrorKind::kSource,
              "its later rows write numbers or dates in another way than its first ones",
              "Set `decimal_separator` or `date_format` to the way that is meant.");
}

void CsvReading::settle_notations() {
  settle_quoting();
  // What comes before the first doubt may well settle it.
  bool has_met_doubt = notation_->has_doubts();
  passes_.visit_all(dialect(), [&](std::string_view rows, std::int64_t offset, bool is_last) {
    rows.remove_prefix(std::clamp<std::int64_t>(surveyed_ - offset, 0, std::ssize(rows)));
    const bool is_doubtful = notation_->has_doubts() || notation_->could_matter(rows);
    if (is_doubtful || !has_met_doubt) observe(rows, is_last);
    has_met_doubt |= is_doubtful;
  });
  std::vector<Notation> notations = std::exchange(notation_, std::nullopt)->conclude();
  if (notations != shape_->notations) {
    notation_text_ = notations_to_text(notations);
    edit_shape().notations = std::move(notations);
    follows_from_head_ = false;
  }
  compare_with_earlier();
}

void CsvReading::compare_with_earlier() {
  if (!earlier_) return;
  const std::vector<Notation> before = notations_from_text(earlier_->notations, options_.spelling);
  is_misread_ |= contradicts(before, shape_->notations);
  if (note_borrowing(before, edit_shape().notations)) follows_from_head_ = false;
}

void CsvReading::settle_totals(std::int64_t first) {
  if (!std::exchange(are_totals_open_, false)) return;
  settle_quoting();
  TotalFinder finder(shape_->columns.size());
  passes_.visit_all(dialect(), [&](std::string_view rows, std::int64_t offset, bool is_last) {
    if (is_last) rows = tail().without_skipped(rows);
    for_each_record(rows, *shape_, [&](const CsvRow& row) {
      finder.add(row, offset + (row.raw.data() - rows.data()));
    });
  });
  std::vector<std::int64_t> totals = finder.finish();
  std::erase_if(totals, [&](std::int64_t offset) { return offset < first; });
  if (totals.empty()) return;
  edit_shape().totals = std::move(totals);
  follows_from_head_ = false;
}

std::size_t CsvReading::notice_end(std::string_view rows, std::int64_t offset, char previous,
                                   std::vector<OuterRow>& footer) {
  const std::size_t start = tail().find(rows, previous);
  notice_rows(rows.substr(0, start), offset);
  const std::string_view last = rows.substr(start);
  offset += static_cast<std::int64_t>(start);
  if (are_totals_open_ && may_end_with_totals(last, *shape_)) settle_totals(offset);
  notice_rows(last, offset);
  const std::size_t data = tail().take_footer(last, offset, footer);
  follows_from_head_ &= footer.empty();
  return start + data;
}

CsvState CsvReading::state(bool has_rows) const {
  CsvState state{.has_rows = has_rows,
                 .delimiter = dialect().delimiter,
                 .has_header = shape_->has_header,
                 .skip_rows = sniffed_.head.skip_rows,
                 .skip_after_header = sniffed_.head.skip_after_header,
                 .quote = dialect().quote,
                 .escape = dialect().escape,
                 .has_met_quoting = has_met_quoting_,
                 .notations = notation_text_};
  if (!earlier_) return state;
  // What an earlier reader settled says more than the head does.
  if (is_quoting_open_ && earlier_->has_met_quoting) {
    state.quote = earlier_->quote;
    state.escape = earlier_->escape;
  }
  if (notation_ || notation_text_.empty()) state.notations = earlier_->notations;
  return state;
}

}  // namespace skippr

#include "decode/formats/csv/total_label.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "decode/formats/csv/sample.h"
#include "decode/values/numbers.h"
#include "decode/vectors/search.h"

namespace skippr {
namespace {

/// Labels are looked for in this many of the first columns.
constexpr std::size_t kLabelColumns = 8;

TotalLabel judge_word(std::string_view word) {
  static constexpr auto kPossible = std::to_array<std::string_view>(
      {"total",  "totals", "totale", "totales", "totali", "totaal", "totalt",
       "totaux", "sum",    "summe",  "summa",   "suma",   "gesamt", "insgesamt",
       "razem",  "toplam", "Итого",  "Всего",   "合計",   "合计"});
  static constexpr auto kUnmistakable = std::to_array<std::string_view>(
      {"subtotal", "subtotals", "sub-total", "subtotaal", "sous-total", "zwischensumme",
       "gesamtsumme", "gesamtergebnis", "eindtotaal", "totalsumma", "итог", "小計", "小计", "総計",
       "总计"});
  const auto is_it = [&](std::string_view known) {
    return known.size() == word.size() && equals_ignoring_case(known, word);
  };
  if (std::ranges::any_of(kUnmistakable, is_it)) return TotalLabel::kUnmistakable;
  return std::ranges::any_of(kPossible, is_it) ? TotalLabel::kPossible : TotalLabel::kNone;
}

}  // namespace

TotalLabel judge_total_label(std::string_view cell) {
  constexpr std::string_view kDecoration = " *:()";
  const std::size_t begin = cell.find_first_not_of(kDecoration);
  if (begin == std::string_view::npos) return TotalLabel::kNone;
  const std::string_view text = cell.substr(begin, cell.find_last_not_of(kDecoration) + 1 - begin);
  if (is_digit(text.front()) && is_digit(text.back())) return TotalLabel::kNone;
  const std::string_view first = text.substr(0, text.find_first_of(" :"));
  const std::string_view last = text.substr(text.rfind(' ') + 1);
  const TotalLabel label =
      std::max(judge_word(first), first == last ? TotalLabel::kNone : judge_word(last));
  const bool is_stressed = trim(cell).ends_with(':') || equals_ignoring_case(first, "grand") ||
                           equals_ignoring_case(first, "sub");
  if (label == TotalLabel::kNone) return label;
  if (is_stressed) return TotalLabel::kUnmistakable;
  return label == TotalLabel::kPossible && first != text ? TotalLabel::kInName : label;
}

std::optional<std::size_t> find_total_label(const CsvRow& row) {
  const auto has_digit = [](const CsvCell& cell) {
    return std::ranges::any_of(cell.text, is_digit);
  };
  for (std::size_t index = 0; index < std::min(row.cells.size(), kLabelColumns); ++index) {
    if (judge_total_label(row.cells[index].text) != TotalLabel::kNone &&
        std::ranges::any_of(row.cells | std::views::drop(index + 1), has_digit)) {
      return index;
    }
  }
  return std::nullopt;
}

bool lacks_key(const CsvRow& row) { return trim(row.cells.front().text).empty(); }

bool is_statistic(const CsvRow& row) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"average", "avg", "mean", "median", "count", "min", "max", "minimum", "maximum"});
  std::string_view cell = trim(row.cells.front().text);
  cell.remove_suffix(cell.ends_with(':') ? 1 : 0);
  return std::ranges::any_of(
      kWords, [&](std::string_view word) { return equals_ignoring_case(word, cell); });
}

bool looks_like_total(const CsvRow& row) {
  const std::optional<std::size_t> place = find_total_label(row);
  if (!place) return false;
  const TotalLabel label = judge_total_label(row.cells[*place].text);
  // Besides the label, a bare `Total` may have the names of its groups.
  int spare = label == TotalLabel::kInName ? 1 : 3;
  for (const CsvCell& cell : row.cells) {
    const Look look = look_of(trim(cell.text));
    if (look != Look::kNumber) spare += look == Look::kBlank ? 1 : -1;
  }
  return label == TotalLabel::kUnmistakable || spare >= 0;
}

std::optional<std::size_t> find_likely_total(std::string_view rows, const CsvDialect& dialect) {
  CsvScanner scanner(rows, dialect, /*complete=*/true);
  for (std::size_t stem = 0;
       (stem = find_letters(rows, "tota", scanner.position())) != std::string_view::npos;) {
    const std::size_t from = scanner.position();
    scanner.move_to(from + last_csv_boundary(rows.substr(from, stem - from), dialect));
    const CsvRow* row = scanner.next();
    while (scanner.position() <= stem) row = scanner.next();
    if (looks_like_total(*row)) return row->raw.data() - rows.data();
  }
  return std::nullopt;
}

}  // namespace skippr

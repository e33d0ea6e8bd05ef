#include "decode/formats/csv/delimiter.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/first_row.h"
#include "decode/formats/csv/titles.h"

namespace skippr {
namespace {

/// On a tie the earlier wins: a comma is the likeliest to occur in values by chance.
constexpr std::string_view kUsualDelimiters = "\x01\x1f\t;|,";
/// These are tried only if no other fits, and must fit well.
constexpr std::string_view kRareDelimiters = "^~ ";
/// For a file of one column, whose values may have any of the usual ones.
constexpr char kNoDelimiter = '\x1f';

std::size_t count_as_wide(SampleRows rows, std::size_t width) {
  return std::ranges::count(rows, width, [](const SampleRow& row) { return row.cells.size(); });
}

bool is_all_quoted(const SampleRow& row) {
  return std::ranges::all_of(row.cells, &CsvCell::quoted);
}

std::size_t agreeing_rows(SampleRows table, bool has_titles, char delimiter) {
  const std::size_t columns = table.front().cells.size();
  if (has_row_names(table.front(), table.subspan(1), delimiter)) return table.size();
  if (columns < 2) return 0;
  const std::size_t agreeing = count_as_wide(table, columns);
  // One odd value at the end of a single column is not a header under a pile of titles.
  return has_titles && agreeing < 2 ? 0 : agreeing;
}

/// Whether a file with one name in its header is mostly numbers with decimal commas.
bool is_column_of_decimal_commas(SampleRows rows) {
  const auto count = static_cast<std::size_t>(std::ranges::count_if(rows, [](const SampleRow& row) {
    return row.cell(0).contains(',') && look_of(row.cell(0)) == Look::kNumber;
  }));
  return count >= 2 && count * 2 > rows.size();
}

bool fits_well(SampleRows rows, char delimiter) {
  if (rows.size() < 3) return false;
  const SampleRow& header = rows.front();
  const SampleRows body = rows.subspan(1);
  if (is_all_quoted(header) && has_row_names(header, body, delimiter)) return true;
  const std::size_t width = header.cells.size();
  if (width < 2 || header.filled() < width || count_as_wide(rows, width) < rows.size())
    return false;
  if (is_all_quoted(header)) return true;
  if (delimiter != ' ') return names_values(rows) || (width > 2 && !header.has_values());
  // Names, addresses and dates have spaces too, and so have `1 234` and phone numbers.
  const auto is_numbers = [](const SampleRow& row) {
    return look_of(row.raw) != Look::kNumber &&
           std::ranges::all_of(
               row.cells, [](const CsvCell& cell) { return look_of(cell.text) == Look::kNumber; });
  };
  const auto has_fraction = [](const SampleRow& row) { return row.raw.contains('.'); };
  return std::ranges::all_of(body, is_numbers) && std::ranges::any_of(body, has_fraction);
}

DelimiterGuess guess_usual(std::string_view text, CsvDialect dialect, bool complete) {
  DelimiterGuess best;
  std::size_t best_names = 0;
  for (const char delimiter : kUsualDelimiters) {
    if (!text.contains(delimiter)) continue;
    dialect.delimiter = delimiter;
    const auto rows = sample_rows(text, dialect, complete);
    if (rows.empty()) continue;
    const std::size_t titles = count_titles(rows);
    const SampleRows table = SampleRows(rows).subspan(titles);
    const std::size_t agreeing = agreeing_rows(table, titles > 0, delimiter);
    if (agreeing == 0) continue;
    const bool may_be_values = delimiter > ' ' && may_be_one_column(rows, titles);
    // Lists in a cell seldom all have one length.
    const bool is_regular =
        table.front().cells.size() > 2 && agreeing > 3 && agreeing == table.size();
    if (may_be_values && delimiter != ',' && !is_regular) continue;
    if (may_be_values && delimiter == ',' && is_prose(table.front().raw, ',')) {
      if (best.agreeing == 0) best.delimiter = kNoDelimiter;
      continue;
    }
    // On a tie more names win, but a name may well be `Time, s`, and seldom has a tab.
    const bool is_in_names =
        best.agreeing > 0 && (best.delimiter < ' ' || is_prose(table.front().raw, delimiter));
    const std::size_t names =
        is_in_names || table.front().has_values() ? 0 : table.front().cells.size();
    if (std::pair(agreeing, names) > std::pair(best.agreeing, best_names)) {
      best = {delimiter, agreeing, may_be_values};
      best_names = names;
    }
  }
  return best;
}

}  // namespace

DelimiterGuess guess_delimiter(std::string_view text, CsvDialect dialect, bool complete) {
  const DelimiterGuess usual = guess_usual(text, dialect, complete);
  if (usual.agreeing > 0) return usual;
  dialect.delimiter = ';';
  if (is_column_of_decimal_commas(sample_rows(text, dialect, complete))) return {.delimiter = ';'};
  for (const char delimiter : kRareDelimiters) {
    dialect.delimiter = delimiter;
    const auto rows = sample_rows(text, dialect, complete);
    if (fits_well(rows, delimiter)) return {delimiter, rows.size()};
  }
  return usual;
}

bool has_single_quotes(std::string_view text, CsvDialect dialect, bool complete) {
  if (!text.contains('\'')) return false;
  const auto usual = sample_rows(text, dialect, complete);
  const auto has_quoted = [](const SampleRow& row) {
    return std::ranges::any_of(row.cells, &CsvCell::quoted);
  };
  if (usual.size() < 2 || std::ranges::any_of(usual, has_quoted)) return false;
  dialect.quote = '\'';
  const auto rows = sample_rows(text, dialect, complete);
  if (rows.size() < 2) return false;
  const std::size_t width = rows.front().cells.size();
  if (width < 2 || count_as_wide(rows, width) < rows.size()) return false;
  return is_all_quoted(rows.front()) || count_as_wide(usual, width) < usual.size();
}

}  // namespace skippr

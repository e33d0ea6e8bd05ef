#include "decode/formats/csv_sniffer.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/formats/csv_scanner.h"
#include "decode/values/convert.h"

namespace skippr {
namespace {

constexpr std::size_t kRowsExamined = 100;
constexpr std::size_t kMaxTitleRows = 30;

/// On a tie the earlier wins: a comma is the likeliest to occur in values by chance.
constexpr std::array kDelimiters = {'\t', ';', '|', ','};

struct Row {
  std::vector<std::string> cells;
  /// Where the next row begins.
  std::size_t end = 0;
  bool after_blank = false;

  /// Cells up to the last that is not empty.
  std::size_t width() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
  std::size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
};

std::vector<Row> first_rows(std::string_view text, char delimiter, bool complete) {
  std::vector<Row> rows;
  CsvScanner scanner(text, delimiter, complete);
  bool after_blank = false;
  while (const CsvRow* row = rows.size() < kRowsExamined ? scanner.next() : nullptr) {
    if (row->is_blank()) {
      after_blank = true;
      continue;
    }
    Row& kept = rows.emplace_back(Row{{}, scanner.position(), std::exchange(after_blank, false)});
    for (const CsvCell& cell : row->cells) kept.cells.emplace_back(trim(cell.unescaped()));
    if (row->malformed) kept.cells = {std::string(row->raw)};
  }
  return rows;
}

/// Whether a cell is a number, a date or a boolean. A year may well head a column.
bool is_value(const std::string& cell) {
  std::string scratch;
  const Node node{.text = cell, .type = {Kind::kString}, .form = Form::kCell};
  const Node read = interpret(node, {}, scratch);
  if (read.kind() == Kind::kLong) return read.integer < 1900 || read.integer > 2100;
  return read.kind() != Kind::kString ||
         interpret(node, {.decimal_separator = ','}, scratch).kind() != Kind::kString;
}

bool has_values(const Row& row) { return std::ranges::any_of(row.cells, is_value); }

/// Whether the rows above `index` are titles, given that the row there is the first as wide as
/// the data.
bool follows_titles(std::span<const Row> rows, std::size_t index) {
  const Row& row = rows[index];
  if (index > kMaxTitleRows || has_values(row)) return false;
  const auto is_slight = [&](const Row& above) { return above.filled() * 2 <= row.width(); };
  if (std::ranges::all_of(rows.first(index), is_slight)) return true;
  // Otherwise this could be a row with a cell too many under a real header.
  return index + 1 < rows.size() && rows[index + 1].cells.size() == row.cells.size() &&
         (row.after_blank || has_values(rows[index + 1]));
}

/// The header under a title as wide as the table, or 0. It takes a blank line between the two, and
/// a name over each of the next row's values.
std::size_t header_after_wide_title(std::span<const Row> rows) {
  const std::size_t index = std::ranges::find_if(rows, has_values) - rows.begin() - 1;
  if (index == 0 || index > kMaxTitleRows || index + 1 == rows.size()) return 0;
  const Row& row = rows[index];
  const bool names_all = row.cells.size() == rows[index + 1].cells.size() && row.cells.size() > 1 &&
                         std::ranges::none_of(row.cells, is_null_word);
  return names_all && row.after_blank && !rows[index + 1].after_blank ? index : 0;
}

std::size_t find_header(std::span<const Row> rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows.subspan(rows.size() / 2)) widths.push_back(row.width());
  std::ranges::sort(widths);
  const std::size_t usual = widths[widths.size() / 2];
  const std::size_t index =
      std::ranges::find_if(rows, [&](const Row& row) { return row.width() >= usual; }) -
      rows.begin();
  return index > 0 && follows_titles(rows, index) ? index : header_after_wide_title(rows);
}

/// How many rows have as many cells as the header, which must have several.
std::size_t agreeing_rows(std::span<const Row> rows) {
  if (rows.empty()) return 0;
  const std::size_t header = find_header(rows);
  const std::size_t columns = rows[header].cells.size();
  if (columns < 2) return 0;
  const auto agreeing = static_cast<std::size_t>(std::ranges::count_if(
      rows.subspan(header), [&](const Row& row) { return row.cells.size() == columns; }));
  // One odd value at the end of a single column is not a header under a pile of titles.
  return header > 0 && agreeing < 2 ? 0 : agreeing;
}

struct Detected {
  char delimiter = ',';
  std::size_t agreeing = 0;
  std::size_t columns = 0;
};

/// Whether a file with one name in its header is mostly numbers with decimal commas.
bool is_column_of_decimal_commas(std::span<const Row> rows) {
  const auto count = static_cast<std::size_t>(std::ranges::count_if(
      rows, [](const Row& row) { return row.cells[0].contains(',') && is_value(row.cells[0]); }));
  return count >= 2 && count * 2 > rows.size();
}

Detected detect_delimiter(std::string_view text, bool complete) {
  Detected best;
  for (const char delimiter : kDelimiters) {
    const auto rows = first_rows(text, delimiter, complete);
    const std::size_t agreeing = agreeing_rows(rows);
    if (agreeing == 0) continue;
    const Row& header = rows[find_header(rows)];
    const std::size_t columns = has_values(header) ? 0 : header.cells.size();
    if (std::pair(agreeing, columns) > std::pair(best.agreeing, best.columns)) {
      best = {delimiter, agreeing, columns};
    }
  }
  if (best.agreeing == 0 && is_column_of_decimal_commas(first_rows(text, ';', complete))) {
    best.delimiter = ';';
  }
  return best;
}

std::vector<CsvShape::Column> name_columns(const std::vector<std::string>& header) {
  std::vector<CsvShape::Column> columns;
  std::set<std::string> taken(header.begin(), header.end());
  std::map<std::string, int> uses;
  for (const std::string& cell : header) {
    const std::string name = cell.empty() ? fmt::format("column {}", columns.size() + 1) : cell;
    std::string key = name;
    int& count = uses[name];
    if (++count > 1 || (cell.empty() && taken.contains(key))) {
      for (count = std::max(count, 2); !taken.insert(key).second; ++count) {
        key = fmt::format("{} {}", name, count);
      }
    }
    columns.push_back({key, !cell.empty()});
  }
  return columns;
}

/// Removes the first line of `text` and returns it.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

/// Takes Excel's `sep=;` line.
std::optional<char> take_separator_line(std::string_view& text) {
  std::string_view rest = text;
  std::string_view line = take_line(rest);
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() != 5 || !equals_ignoring_case(line.substr(0, 4), "sep=")) return std::nullopt;
  text = rest;
  return line.back();
}

}  // namespace

std::optional<CsvHead> sniff_csv(std::string_view head, bool complete, const CsvOptions& options) {
  std::string_view text = head;
  const std::optional<char> stated = take_separator_line(text);
  for (int row = 0; row < options.skip_rows.value_or(0) && !text.empty(); ++row) take_line(text);

  CsvHead result{.layout = {.null_values = options.null_values},
                 .data_offset = head.size() - text.size()};
  const std::optional<char> known = options.delimiter ? options.delimiter : stated;
  result.layout.delimiter = known ? *known : detect_delimiter(text, complete).delimiter;
  const auto rows = first_rows(text, result.layout.delimiter, complete);
  if (rows.empty()) return complete ? std::optional(result) : std::nullopt;

  if (!options.header) {
    std::size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row.cells.size());
    result.layout.columns = name_columns(std::vector<std::string>(width));
    for (auto& column : result.layout.columns) column.named = true;
    return result;
  }
  const std::size_t index = options.skip_rows ? 0 : find_header(rows);
  if (index > 0) {
    result.warnings.push_back(
        fmt::format("skipped {} above the header; set skip_rows to say where the header is",
                    counted(index, "title row")));
  }
  if (has_values(rows[index])) {
    result.warnings.emplace_back(
        "the first row looks like data but was taken as the header; set header: false if it is "
        "data");
  }
  result.layout.columns = name_columns(rows[index].cells);
  result.data_offset += rows[index].end;
  return result;
}

bool looks_tabular(std::string_view head, bool complete) {
  return take_separator_line(head) || detect_delimiter(head, complete).agreeing >= 2;
}

}  // namespace skippr

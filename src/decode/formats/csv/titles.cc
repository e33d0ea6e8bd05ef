#include "decode/formats/csv/titles.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <vector>

#include "base/text.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/first_row.h"
#include "decode/formats/csv/vocabulary.h"
#include "decode/values/convert.h"

namespace skippr {
namespace {

constexpr std::size_t kMaxTitleRows = 30;

/// Notes under a short table would make it seem narrow.
SampleRows without_notes(SampleRows rows) {
  std::size_t size = rows.size();
  for (std::size_t index = rows.size() - 1; index > 0 && rows[index].filled() == 1; --index) {
    const SampleRow& row = rows[index];
    if (row.after_blank || row.raw.contains(": ") || row.raw.starts_with('(')) size = index;
  }
  return rows.first(size);
}

std::size_t usual_width(SampleRows rows) {
  std::vector<std::size_t> widths;
  for (const SampleRow& row : rows.subspan(rows.size() / 2)) {
    if (!row.malformed) widths.push_back(row.width());
  }
  std::ranges::sort(widths);
  return widths.empty() ? 0 : widths[widths.size() / 2];
}

/// Whether half of the cells are words that often head columns.
bool has_usual_names(const SampleRow& row) {
  return !row.has_values() && std::ranges::count_if(row.cells, is_usual_name, &CsvCell::text) * 2 >=
                                  std::ssize(row.cells);
}

/// Whether the rows above `index` are titles, given that the row there is the first as wide as
/// the data.
bool follows_titles(SampleRows rows, std::size_t index) {
  const SampleRow& row = rows[index];
  if (index > kMaxTitleRows) return false;
  if (row.has_values() && !names_values(rows.subspan(index))) return false;
  // A header may name only its first columns.
  const SampleRow& last = rows[index - 1];
  if (!row.after_blank && last.cells.size() == row.cells.size() && is_usual_name(last.cell(0)) &&
      !has_usual_names(row) && !names_values(rows.subspan(index))) {
    return false;
  }
  const auto is_slight = [&](const SampleRow& above) { return above.filled() * 2 <= row.width(); };
  if (std::ranges::all_of(rows.first(index), is_slight)) return true;
  // Otherwise this could be a row with a cell too many under a real header.
  return index + 1 < rows.size() && rows[index + 1].cells.size() == row.cells.size() &&
         (row.after_blank || (!row.has_values() && rows[index + 1].has_values()));
}

/// The header under a few lines such as `Account,1234,GBP` and a blank one, or 0.
std::size_t header_after_preamble(SampleRows rows) {
  constexpr std::size_t kLongest = 8;
  const std::size_t index =
      std::find_if(rows.begin() + 1, rows.end(), std::mem_fn(&SampleRow::after_blank)) -
      rows.begin();
  if (index > kLongest || index == rows.size() || !rows.front().has_values()) return 0;
  const SampleRow& row = rows[index];
  const bool names_all = !row.has_values() && row.filled() == usual_width(rows) && row.filled() > 1;
  return names_all && names_values(rows.subspan(index)) && !names_values(rows.first(index)) ? index
                                                                                            : 0;
}

/// The header under a title as wide as the table, or 0. It takes a blank line between the two, and
/// a name over each of the next row's values.
std::size_t header_after_wide_title(SampleRows rows) {
  rows = rows.first(std::min(rows.size(), kMaxTitleRows + 2));
  if (std::ranges::none_of(rows, &SampleRow::after_blank)) return 0;
  const std::size_t index = std::ranges::find_if(rows, &SampleRow::has_values) - rows.begin() - 1;
  if (index == 0 || index > kMaxTitleRows || index + 1 == rows.size()) return 0;
  const SampleRow& row = rows[index];
  const bool names_all = row.cells.size() == rows[index + 1].cells.size() && row.cells.size() > 1 &&
                         std::ranges::none_of(row.cells, is_null_word, &CsvCell::text);
  return names_all && row.after_blank && !rows[index + 1].after_blank ? index : 0;
}

/// Tells the lines that start with `#` apart, by the rows under them.
class HashLines {
 public:
  HashLines(SampleRows below, const CsvDialect& dialect) : dialect_(dialect) {
    if (below.empty()) return;
    const SampleRows table = below.subspan(count_titles(below));
    width_ = table.front().cells.size();
    has_header_ = names_values(table) && !gives_units(table);
    has_names_ = has_usual_names(table.front());
    is_spaced_ = is_prose(table.front().raw, dialect.delimiter);
  }

  bool is_row(std::string_view line, bool is_last) const {
    const bool is_sentence = is_prose(line, dialect_.delimiter);
    if (width_ <= 1) return !has_header_ && (!has_comment_mark(line) || !is_sentence);
    const SampleRow row = sample_rows(line, dialect_, /*complete=*/true).front();
    const bool is_as_wide = row.cells.size() == width_;
    if (has_comment_mark(line)) {
      const auto is_word = [](const CsvCell& cell) { return count_words(cell.text) == 1; };
      const bool is_list = count_words(row.cell(0)) <= 2 &&
                           std::ranges::all_of(row.cells | std::views::drop(1), is_word);
      const bool may_be_names =
          is_last && !has_names_ && !row.has_values() && (is_list || is_spaced_);
      return is_as_wide && !has_header_ && (!is_sentence || may_be_names);
    }
    // What passes for a header below may be a row of data with an odd cell.
    if (has_header_) return is_as_wide && !is_sentence && !row.has_values();
    return row.cells.size() > 1 && (!is_sentence || count_words(row.cell(0)) == 1);
  }

 private:
  const CsvDialect& dialect_;
  std::size_t width_ = 0;
  bool has_header_ = false;
  bool has_names_ = false;
  /// A space follows each delimiter of the table too.
  bool is_spaced_ = false;
};

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

std::string_view after_hash_lines(std::string_view text) {
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const std::string_view line = take_line(rest);
    if (!line.starts_with('#') && !trim(line).empty()) break;
  }
  return text;
}

std::size_t measure_comments(std::string_view text, const CsvDialect& dialect, bool complete) {
  const std::string_view table = after_hash_lines(text);
  std::string_view above = text.substr(0, text.size() - table.size());
  if (!above.contains('#')) return 0;
  const std::vector<SampleRow> rows = sample_rows(table, dialect, complete);
  // A lone `# of items` over numbers is their header.
  if (!rows.empty() && rows.front().cells.size() == 1 && std::ranges::count(above, '#') == 1 &&
      judge_first_row(rows) == FirstRow::kData) {
    return 0;
  }
  const HashLines lines(rows, dialect);
  while (!above.empty()) {
    const char* start = above.data();
    const std::string_view line = take_line(above);
    if (line.starts_with('#') && lines.is_row(line, above.empty())) return start - text.data();
  }
  return text.size() - table.size();
}

std::size_t count_titles(SampleRows rows) {
  rows = without_notes(rows);
  const std::size_t usual = usual_width(rows);
  const std::size_t index =
      std::ranges::find_if(rows, [&](const SampleRow& row) { return row.width() >= usual; }) -
      rows.begin();
  if (index > 0 && follows_titles(rows, index)) return index;
  return std::max(header_after_preamble(rows), header_after_wide_title(rows));
}

bool may_be_one_column(SampleRows rows, std::size_t count) {
  const auto is_alone = [](const SampleRow& row) { return row.cells.size() == 1; };
  const std::string_view first = rows.front().cell(0);
  return count > 0 && std::ranges::all_of(rows.first(count), is_alone) &&
         std::ranges::none_of(rows.subspan(1, count), &SampleRow::after_blank) &&
         count_words(first) <= 2 && first.find_first_of("0123456789:") == std::string_view::npos &&
         !names_values(rows.subspan(count)) &&
         (is_usual_name(first) || !has_usual_names(rows[count]));
}

}  // namespace skippr

#include "decode/formats/csv/first_row.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "decode/formats/csv/vocabulary.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// The whole numbers that end a row, if they go up or down in even steps.
struct Series {
  /// The place of the first.
  std::size_t begin = 0;
  std::size_t size = 0;
  std::int64_t first = 0;
  std::int64_t step = 0;
};

Series find_series(const SampleRow& row) {
  Series series{.begin = row.width()};
  for (; series.begin > 0; --series.begin) {
    const std::string_view cell = row.cell(series.begin - 1);
    const auto number = cell.size() < 10 ? read_integer(cell) : std::nullopt;
    if (!number) break;
    const std::int64_t step = series.first - *number;
    if (series.size > 0 && (step == 0 || (series.size > 1 && step != series.step))) return {};
    series.first = *number;
    series.step = step;
    ++series.size;
  }
  return series;
}

/// Whether `test` holds for each cell that is not empty, from the column `begin` on.
bool all_cells(SampleRows rows, std::size_t begin, auto test) {
  return std::ranges::all_of(rows, [&](const SampleRow& row) {
    return std::ranges::all_of(row.cells | std::views::drop(begin), [&](const CsvCell& cell) {
      return cell.text.empty() || static_cast<bool>(test(cell.text));
    });
  });
}

/// Numbers head columns as years, as measures such as `400,410,420`, and as pandas' `0,1,2`.
std::optional<FirstRow> judge_series(const SampleRow& row, SampleRows below) {
  const Series series = find_series(row);
  if (series.size < 2) return std::nullopt;
  if (all_cells({&row, 1}, series.begin, is_year)) {
    if (below.empty() || !all_cells(below, series.begin, is_year)) return FirstRow::kHeader;
    return series.step == 1 ? std::optional(FirstRow::kUnclear) : std::nullopt;
  }
  const bool counts_columns = series.first == 0 && series.step == 1 && series.begin <= row.indent();
  const bool is_labelled =
      series.size >= 3 && series.begin > 0 && !is_value(look_of(row.cell(series.begin - 1)));
  if (!counts_columns && !is_labelled) return std::nullopt;
  if (below.empty()) return FirstRow::kUnclear;
  if (row.indent() > 0 || !all_cells(below, series.begin, read_integer)) return FirstRow::kHeader;
  // The next row may carry on the count, of the rows or of the cells.
  const std::int64_t next = read_integer(below.front().cell(0)).value_or(0);
  if (counts_columns && series.size == 2 && next == 1) return FirstRow::kData;
  const bool is_apart = series.size >= 3 && next != 1 && std::cmp_not_equal(next, series.size);
  return counts_columns && is_apart ? FirstRow::kHeader : FirstRow::kUnclear;
}

/// pandas numbers an array's columns, and those added to them have names, as in `0,1,2,label`.
std::optional<FirstRow> judge_numbered_columns(const SampleRow& row, SampleRows below) {
  if (below.empty()) return std::nullopt;
  std::size_t count = 0;
  std::size_t end = row.indent();
  bool is_over_fractions = true;
  for (; row.cell(end) == std::to_string(count); ++count, ++end) {
    is_over_fractions &= below.front().cell(end).contains('.');
  }
  const auto is_word = [](std::string_view cell) { return look_of(cell) == Look::kWord; };
  const auto repeats_name = [&](const SampleRow& each) { return each.cell(end) == row.cell(end); };
  if (count < (is_over_fractions ? 2UZ : 5UZ) || !all_cells({&row, 1}, end, is_word) ||
      end >= row.width() || std::ranges::any_of(below, repeats_name)) {
    return std::nullopt;
  }
  const bool is_sure = row.indent() > 0 || (is_over_fractions && count > 2);
  return is_sure ? FirstRow::kHeader : FirstRow::kUnclear;
}

/// A year heads a column of amounts, unless it could be one of them.
FirstRow judge_year(std::int64_t year, SampleRows below, std::size_t column) {
  std::size_t numbers = 0;
  std::size_t near = 0;
  std::size_t as_large = 0;
  for (const SampleRow& row : below) {
    numbers += look_of(row.cell(column)) == Look::kNumber ? 1 : 0;
    const std::int64_t number = read_integer(row.cell(column)).value_or(0);
    if (number < 500 || number > 9999) continue;
    ++as_large;
    near += std::abs(number - year) <= 200 ? 1 : 0;
  }
  if (near * 2 > numbers) return FirstRow::kData;
  return as_large > 0 || below.empty() ? FirstRow::kUnclear : FirstRow::kHeader;
}

/// What the cell at the top of a column says, if anything.
std::optional<FirstRow> judge_cell(std::string_view cell, SampleRows below, std::size_t column) {
  const Look look = look_of(cell);
  if (look == Look::kBlank) return std::nullopt;
  const Look usual = below.empty() ? look : usual_look(below, column);
  if (!is_value(usual)) return std::nullopt;
  if (look != usual) {
    const auto has_it = [&](const SampleRow& row) { return row.cell(column) == cell; };
    return std::ranges::any_of(below, has_it) ? std::nullopt : std::optional(FirstRow::kHeader);
  }
  // Quantiles and price bands head columns of plain numbers.
  const auto has_alone = [&](std::string_view sign) {
    const auto has_it = [&](const SampleRow& row) { return row.cell(column).contains(sign); };
    return cell.contains(sign) && !below.empty() && std::ranges::none_of(below, has_it);
  };
  if (look == Look::kNumber && has_alone("%")) return FirstRow::kHeader;
  if (look == Look::kNumber && std::ranges::any_of(std::array{"$", "€", "£"}, has_alone))
    return FirstRow::kUnclear;
  return is_year(cell) ? judge_year(*read_integer(cell), below, column) : FirstRow::kData;
}

bool is_underline(std::string_view cell) {
  return cell.size() >= 2 && cell.find_first_not_of("-=+") == std::string_view::npos;
}

bool is_capitalised(std::string_view cell) {
  return !cell.empty() && cell.front() >= 'A' && cell.front() <= 'Z';
}

/// As a grade, a size or a seat is.
bool is_like_code(std::string_view cell) {
  return is_capitalised(cell) && std::ranges::all_of(cell.substr(1), is_digit);
}

/// How many of the numbers that end a row each exceed the one before.
std::size_t count_rising(const SampleRow& row) {
  std::size_t count = 0;
  for (double next = 0; count < row.width(); ++count) {
    const std::string_view cell = row.cell(row.width() - 1 - count);
    double number = 0;
    const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
    if (error != std::errc() || end != cell.end() || (count > 0 && number >= next)) break;
    next = number;
  }
  return count;
}

/// Whether the values of `row` are several years, as those below it are not.
bool has_years_for_names(const SampleRow& row, SampleRows below) {
  std::set<std::string_view> years;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const auto has_year = [&](const SampleRow& each) { return is_year(each.cell(column)); };
    if (has_year(row) && std::ranges::count_if(below, has_year) * 2 <= std::ssize(below)) {
      years.insert(row.cell(column));
    }
  }
  return years.size() > 1 && !row.has_values();
}

/// A table of tallies has values for names, and a word or nothing in its corner.
std::optional<FirstRow> judge_corner(const SampleRow& row, SampleRows below, FirstRow otherwise) {
  const auto starts_with_name = [](const SampleRow& each) { return is_usual_name(each.cell(0)); };
  const std::size_t rising = count_rising(row);
  if (starts_with_name(row) && std::ranges::none_of(below, starts_with_name)) {
    const bool is_sure = otherwise == FirstRow::kUnclear || rising > 1 || is_year(row.cell(1)) ||
                         look_of(row.cell(1)) == Look::kFigure;
    return is_sure ? FirstRow::kHeader : FirstRow::kUnclear;
  }
  if (below.empty()) {
    // The rows that would tell may be yet to come.
    const auto is_figure = [](std::string_view cell) { return look_of(cell) == Look::kFigure; };
    const bool may_be_days =
        row.filled() > 2 && !is_value(look_of(row.cell(0))) && all_cells({&row, 1}, 1, is_figure);
    return may_be_days ? std::optional(FirstRow::kUnclear) : std::nullopt;
  }
  if (rising + 1 != row.cells.size()) return std::nullopt;
  if (row.indent() == 1 && std::ranges::none_of(below, &SampleRow::indent)) {
    return rising > 1 || row.cell(1) == "0" ? std::optional(FirstRow::kHeader) : std::nullopt;
  }
  // So many numbers are seldom in order by chance.
  const auto rises = [&](const SampleRow& each) { return count_rising(each) * 2 > rising + 1; };
  if (rising < 5 || is_value(look_of(row.cell(0))) || std::ranges::all_of(below, rises)) {
    return std::nullopt;
  }
  return rising < 8 ? FirstRow::kUnclear : FirstRow::kHeader;
}

/// Whether each word of `row` is also a value of its column, in rows that do not repeat them all.
bool has_words_of_data(const SampleRow& row, SampleRows below) {
  const auto columns = std::views::iota(0UZ, row.cells.size());
  return row.filled() > 2 && std::ranges::all_of(columns, [&](std::size_t column) {
           return std::ranges::any_of(below, [&](const SampleRow& other) {
             const auto is_same = [&](std::size_t at) { return other.cell(at) == row.cell(at); };
             return is_same(column) && !std::ranges::all_of(columns, is_same);
           });
         });
}

bool has_usual_name(const SampleRow& row) {
  return std::ranges::any_of(row.cells, is_usual_name, &CsvCell::text);
}

/// A row with no values is data if it merely lacks them.
FirstRow judge_words(const SampleRow& row, SampleRows below) {
  if (has_words_of_data(row, below)) return FirstRow::kData;
  if (below.empty() || has_usual_name(row)) return FirstRow::kHeader;
  FirstRow verdict = FirstRow::kHeader;
  for (std::size_t column = row.indent(); column < row.cells.size(); ++column) {
    if (!is_value(usual_look(below, column))) continue;
    const std::string_view cell = row.cell(column);
    if (look_of(cell) == Look::kWord) return FirstRow::kHeader;
    if (cell == "\\N" || cell == "NULL") verdict = FirstRow::kData;
    if (verdict != FirstRow::kData && !below.front().cell(column).empty())
      verdict = FirstRow::kUnclear;
  }
  return verdict;
}

/// Goes by how each cell stands to its column.
FirstRow judge_cells(const SampleRow& row, SampleRows below) {
  if (judge_cell(row.cell(0), below, 0) == FirstRow::kHeader &&
      look_of(row.cell(0)) == Look::kWord) {
    return FirstRow::kHeader;
  }
  if (has_years_for_names(row, below)) return FirstRow::kHeader;
  if (const auto verdict = judge_series(row, below)) return *verdict;

  std::multiset<FirstRow> votes;
  std::size_t years = 0;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::optional<FirstRow> vote = judge_cell(row.cell(column), below, column);
    if (vote) votes.insert(*vote);
    years += vote == FirstRow::kHeader && is_year(row.cell(column)) ? 1 : 0;
  }
  const std::size_t names = votes.count(FirstRow::kHeader);
  const std::size_t values = votes.count(FirstRow::kData);
  // One year may be an amount, as in `Rent,2000`.
  if (names == 1 && years == 1 && !has_usual_name(row)) {
    if (values > 0) return FirstRow::kData;
    if (is_capitalised(row.cell(0))) return FirstRow::kUnclear;
  }
  if (values > names) return names == 0 ? FirstRow::kData : FirstRow::kUnclear;
  return names > 0 || votes.empty() ? FirstRow::kHeader : FirstRow::kUnclear;
}

}  // namespace

FirstRow judge_first_row(SampleRows rows) {
  const SampleRow& row = rows.front();
  const SampleRows below = rows.subspan(1);
  if (all_cells({&row, 1}, 0, [](std::string_view cell) { return !is_value(look_of(cell)); })) {
    return judge_words(row, below);
  }
  const FirstRow verdict = judge_cells(row, below);
  if (verdict == FirstRow::kHeader) return verdict;
  if (const auto numbered = judge_numbered_columns(row, below)) return *numbered;
  return judge_corner(row, below, verdict).value_or(verdict);
}

bool names_values(SampleRows rows) {
  return rows.size() > 1 && judge_first_row(rows) == FirstRow::kHeader &&
         std::ranges::any_of(std::views::iota(0UZ, rows.front().cells.size()), [&](std::size_t at) {
           return is_value(usual_look(rows.subspan(1), at));
         });
}

bool gives_units(SampleRows rows) {
  if (rows.empty()) return false;
  const SampleRow& row = rows.front();
  if (row.filled() == row.cells.size() && (row.filled() > 1 || row.raw.contains("-+-")) &&
      all_cells({&row, 1}, 0, is_underline)) {
    return true;
  }
  std::size_t units = 0;
  std::size_t codes = 0;
  std::size_t others = 0;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string_view cell = row.cell(column);
    if (cell.empty() || cell == "-") continue;
    if (is_value(look_of(cell))) return false;
    if (is_value(usual_look(rows.subspan(1), column))) {
      ++(is_unit(cell) ? units : others);
      codes += is_unit(cell) && is_like_code(cell) ? 1 : 0;
    } else if (!is_unit(cell) || is_like_code(cell)) {
      return false;
    }
  }
  return (units > codes || codes > 1) && units >= others;
}

bool has_row_names(const SampleRow& header, SampleRows rows, char delimiter) {
  const std::size_t width = header.cells.size();
  std::set<std::string_view> names;
  for (const SampleRow& row : rows) {
    if (row.cells.size() != width + 1 || !names.insert(row.cell(0)).second) return false;
  }
  // Otherwise each row merely ends with a delimiter.
  if (std::ranges::none_of(rows, [&](const SampleRow& row) { return row.width() > width; })) {
    return false;
  }
  const SampleRow& first = rows.front();
  if (first.cells.front().quoted) {
    // R quotes all names, and no numbers.
    const auto is_quoted_number = [](const CsvCell& cell) {
      return cell.quoted && look_of(cell.text) == Look::kNumber;
    };
    return std::ranges::all_of(header.cells, &CsvCell::quoted) &&
           std::ranges::none_of(first.cells | std::views::drop(1), is_quoted_number);
  }
  // With commas, the extra cell may be the fraction of a number.
  const std::string name = ascii_lower(header.cell(0));
  if (delimiter == ',' || rows.size() < 2 || name.ends_with("id") || name.ends_with("name")) {
    return false;
  }
  const auto is_number = [](std::string_view cell) { return look_of(cell) != Look::kWord; };
  return (first.cell(0) == "1" && rows[1].cell(0) == "2") ||
         (usual_look(rows, 0) == Look::kWord && all_cells(rows, 1, is_number));
}

}  // namespace skippr

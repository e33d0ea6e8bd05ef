#include "decode/formats/csv/first_row.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ranges>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"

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
  return is_year(cell) ? judge_year(*read_integer(cell), below, column) : FirstRow::kData;
}

bool is_unit_word(std::string_view word) {
  static const auto words = std::ranges::to<std::set<std::string, std::less<>>>(split(
      "a ah amp atm bar bpm byte bytes c cal celsius cent cents chf cm cny count counts d day days "
      "db dbar dd deg degc degf degree degrees dl east eur f fahrenheit ft g gal gb gbp gw gwh h "
      "ha hh hour hours hpa hr hrs hz in inch inches j jpy k kb kcal kelvin kg khz kj km kn knots "
      "kpa kph kv kw kwh l lb lbs lux m ma mb mbar meter meters metres mg mhz mi miles min minutes "
      "ml mm mmhg mmol mol month months mpa mph ms mv mw mwh n ng nm north ns ohm oz pa pcs per "
      "percent ppb ppm psi psu rad rpm s sec seconds ss t tonnes ug um umol unit units us usd utc "
      "v volt volts w watt watts wh year years yr yrs yyyy",
      ' '));
  return words.contains(word);
}

/// As `kg`, `(m/s)`, `°C` and `%` are.
bool is_unit(std::string_view cell) {
  constexpr std::size_t kLongest = 20;
  if (cell.size() > kLongest || look_of(cell) != Look::kWord) return false;
  std::string letters = ascii_lower(cell);
  std::ranges::replace_if(letters, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  if (trim(letters).empty()) {
    return std::ranges::any_of(std::array{"%", "$", "€", "£", "¥", "°", "‰"},
                               [&](const char* sign) { return cell.contains(sign); });
  }
  return std::ranges::all_of(split(letters, ' '), [](const std::string& word) {
    return word.empty() || is_unit_word(word);
  });
}

bool is_underline(std::string_view cell) {
  return cell.size() >= 2 && cell.find_first_not_of("-=+") == std::string_view::npos;
}

}  // namespace

FirstRow judge_first_row(SampleRows rows) {
  const SampleRow& row = rows.front();
  const SampleRows below = rows.subspan(1);
  if (all_cells({&row, 1}, 0, [](std::string_view cell) { return !is_value(look_of(cell)); })) {
    return FirstRow::kHeader;
  }
  if (judge_cell(row.cell(0), below, 0) == FirstRow::kHeader &&
      look_of(row.cell(0)) == Look::kWord) {
    return FirstRow::kHeader;
  }
  if (const auto verdict = judge_series(row, below)) return *verdict;

  std::multiset<FirstRow> votes;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (const auto vote = judge_cell(row.cell(column), below, column)) votes.insert(*vote);
  }
  const std::size_t names = votes.count(FirstRow::kHeader);
  const std::size_t values = votes.count(FirstRow::kData);
  if (values > names) return names == 0 ? FirstRow::kData : FirstRow::kUnclear;
  return names > 0 || votes.empty() ? FirstRow::kHeader : FirstRow::kUnclear;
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
  if (row.filled() == row.cells.size() && row.filled() > 1 &&
      all_cells({&row, 1}, 0, is_underline)) {
    return true;
  }
  std::size_t units = 0;
  std::size_t others = 0;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string_view cell = row.cell(column);
    if (cell.empty() || cell == "-") continue;
    if (is_value(look_of(cell))) return false;
    if (is_value(usual_look(rows.subspan(1), column))) {
      ++(is_unit(cell) ? units : others);
    } else if (!is_unit(cell)) {
      return false;
    }
  }
  return units > 0 && units >= others;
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

#include "decode/formats/csv/sample.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "decode/values/convert.h"
#include "decode/values/notation.h"

namespace skippr {
namespace {

bool is_address(std::string_view cell) {
  if (cell.contains(' ')) return false;
  const std::size_t at = cell.find('@');
  return cell.contains("://") ||
         (at > 0 && at != std::string_view::npos && cell.substr(at).contains('.'));
}

/// Digits and punctuation alone. Exponents count as such, as in `2.5e+02 1.5e-01`.
bool is_all_figures(std::string_view cell) {
  constexpr std::string_view kSigns = "0123456789 .,:/-+()%";
  const std::size_t point = cell.find('.');
  for (std::size_t at = cell.find_first_not_of(kSigns); at != std::string_view::npos;
       at = cell.find_first_not_of(kSigns, at + 1)) {
    const std::string mark = ascii_lower(cell.substr(at, 2));
    const bool follows_fraction = point < at && is_digit(cell[at - 1]);
    if (!follows_fraction || (mark != "e+" && mark != "e-")) return false;
  }
  return std::ranges::any_of(cell, is_digit);
}

bool is_filled(const CsvCell& cell) { return !cell.text.empty(); }

}  // namespace

Look look_of(std::string_view cell) {
  if (is_null_word(cell)) return Look::kBlank;
  if (std::ranges::all_of(cell, is_digit)) return Look::kNumber;
  switch (apparent_kind(cell)) {
    case Kind::kString: break;
    case Kind::kBoolean: return Look::kBoolean;
    case Kind::kLong:
    case Kind::kDouble:
    case Kind::kDecimal: return Look::kNumber;
    default: return Look::kFigure;
  }
  if (is_address(cell)) return Look::kAddress;
  return is_all_figures(cell) ? Look::kFigure : Look::kWord;
}

std::optional<std::int64_t> read_integer(std::string_view cell) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  return error == std::errc() && end == cell.end() ? std::optional(value) : std::nullopt;
}

bool is_year(std::string_view cell) {
  const std::int64_t number = read_integer(cell).value_or(0);
  return number >= 1800 && number <= 2100;
}

std::size_t SampleRow::width() const {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_filled);
}

std::size_t SampleRow::filled() const { return std::ranges::count_if(cells, is_filled); }

std::size_t SampleRow::indent() const {
  return std::ranges::find_if(cells, is_filled) - cells.begin();
}

bool SampleRow::has_values() const {
  return std::ranges::any_of(cells, [](const CsvCell& each) {
    return is_value(look_of(each.text)) && !is_year(each.text);
  });
}

std::vector<SampleRow> sample_rows(std::string_view text, const CsvDialect& dialect, bool complete,
                                   std::size_t count, Comments comments) {
  std::vector<SampleRow> rows;
  CsvScanner scanner(text, dialect, complete);
  bool after_blank = false;
  while (const CsvRow* row = rows.size() < count ? scanner.next() : nullptr) {
    after_blank |= row->is_blank();
    if (row->is_blank() || (row->is_comment && comments == Comments::kSkip)) continue;
    SampleRow& kept = rows.emplace_back(row->cells, row->raw, scanner.position(),
                                        std::exchange(after_blank, false), row->malformed);
    if (row->malformed) kept.cells = {CsvCell{.text = row->raw}};
    for (CsvCell& cell : kept.cells) {
      // Trimming could part an escape from the space after it.
      if (!cell.has_escapes) cell.text = trim(cell.text);
    }
  }
  return rows;
}

Look usual_look(SampleRows rows, std::size_t column) {
  constexpr std::size_t kEnough = 15;
  std::array<std::size_t, std::to_underlying(Look::kAddress) + 1> counts{};
  Look usual = Look::kBlank;
  for (const SampleRow& row : rows) {
    const Look look = row.malformed ? Look::kBlank : look_of(row.cell(column));
    if (look == Look::kBlank) continue;
    const std::size_t count = ++counts[std::to_underlying(look)];
    if (std::pair(count, look) > std::pair(counts[std::to_underlying(usual)], usual)) usual = look;
    if (count == kEnough) break;
  }
  return usual;
}

std::size_t count_words(std::string_view text) {
  return std::ranges::count_if(std::views::split(text, ' '),
                               [](const auto& word) { return !word.empty(); });
}

}  // namespace skippr

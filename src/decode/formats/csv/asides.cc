#include "decode/formats/csv/asides.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace skippr {
namespace {

bool is_blank_cell(const CsvCell& cell) { return trim(cell.text).empty(); }

bool has_cells(const CsvRow& row, std::span<const std::string> cells) {
  const auto trimmed = [](const CsvCell& cell) { return trim(cell.text); };
  const std::span own(row.cells);
  return own.size() >= cells.size() &&
         std::ranges::equal(own.first(cells.size()), cells, {}, trimmed) &&
         std::ranges::all_of(own.subspan(cells.size()), is_blank_cell);
}

bool has_cells_in_any_order(const CsvRow& row, std::span<const std::string> cells) {
  if (row.cells.size() != cells.size()) return false;
  std::vector<std::string_view> own;
  own.reserve(cells.size());
  for (const CsvCell& cell : row.cells) own.push_back(trim(cell.text));
  std::vector<std::string_view> others(cells.begin(), cells.end());
  std::ranges::sort(own);
  std::ranges::sort(others);
  return own == others;
}

}  // namespace

bool has_comment_mark(std::string_view line) {
  return line.starts_with('#') && (line.size() == 1 || std::string_view(" #-=*").contains(line[1]));
}

bool is_prose(std::string_view line, char delimiter) {
  // A spreadsheet pads each line to the width of the table.
  line = line.substr(0, line.find_last_not_of(delimiter) + 1);
  for (std::size_t at = 0; (at = line.find(delimiter, at)) != std::string_view::npos;) {
    if (line[++at] != ' ' || delimiter == '\t') return false;
  }
  return true;
}

Asides::Asides(const CsvShape& shape) : shape_(shape) {
  initials_['#'] = shape.detects_comments;
  for (const auto& cells : shape.head_rows) initials_[initial(cells.front())] = true;
  for (const char blank : std::string_view(" \t\r\n\0", 5)) initials_[blank] = true;
  for (const auto& cells : shape.head_rows) words_.insert(words_.end(), cells.begin(), cells.end());
  std::ranges::sort(words_);
  if (!shape.names_values) return;
  for (const std::string& name : shape.head_rows.front()) initials_[initial(name)] = true;
}

bool Asides::may_have(std::string_view cell) const {
  cell = trim(cell);
  return cell.empty() || std::ranges::binary_search(words_, cell);
}

std::string_view Asides::look_closely(const CsvRow& row) const {
  if (row.is_comment || is_comment(row)) return aside::kComment;
  const auto repeats = [&](const auto& cells) { return has_cells(row, cells); };
  const auto is_word = [&](const CsvCell& cell) { return may_have(cell.text); };
  if (row.malformed || shape_.head_rows.empty() || !std::ranges::all_of(row.cells, is_word))
    return {};
  if (std::ranges::any_of(shape_.head_rows, repeats)) return aside::kRepeatedHeader;
  if (shape_.names_values && has_cells_in_any_order(row, shape_.head_rows.front())) {
    throw Error(ErrorKind::kSource, "the header comes again, with its columns in another order",
                "Split the file there, so that each part has its own header.");
  }
  return {};
}

bool Asides::is_comment(const CsvRow& row) const {
  const std::string_view line = row.raw;
  if (!shape_.detects_comments || !line.starts_with('#') || line.contains('\n') ||
      !is_prose(line, shape_.dialect.delimiter)) {
    return false;
  }
  const bool has_other_width = shape_.columns.size() > 1 && row.cell_count != shape_.columns.size();
  if (has_comment_mark(line)) return has_other_width || shape_.starts_with_value;
  // As in `#checked`. A spreadsheet's errors have no small letters.
  return has_other_width && shape_.starts_with_value && line[1] >= 'a' && line[1] <= 'z';
}

}  // namespace skippr

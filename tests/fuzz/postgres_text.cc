// The input is a line of COPY's text format. Each cell is read as each type that we load.

#include <algorithm>
#include <array>

#include <arrow/array.h>
#include <arrow/util/string.h>

#include "base/text.h"
#include "decode/input/encoding.h"
#include "sources/postgres/column_builder.h"
#include "support/fuzz.h"

namespace skippr::fuzz {
namespace {

namespace source = postgres::source;
using source::Cell;
using source::Tuple;

constexpr auto kTypes = std::to_array<Type>({{Kind::kBoolean},
                                             {Kind::kInt},
                                             {Kind::kLong},
                                             {Kind::kFloat},
                                             {Kind::kDouble},
                                             Type::decimal(10, 2),
                                             {Kind::kDate},
                                             {Kind::kTime},
                                             {Kind::kTimestamp},
                                             {Kind::kTimestampTz},
                                             {Kind::kString},
                                             {Kind::kBinary}});

std::string join_array(const std::vector<std::optional<std::string>>& elements) {
  std::string text = "{";
  for (const auto& element : elements) {
    if (text.size() > 1) text += ',';
    if (!element) {
      text += "NULL";
      continue;
    }
    text += '"';
    for (const char c : *element) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += '"';
  }
  return text + '}';
}

void require_array_to_read_back(const Tuple& cells) {
  std::vector<std::optional<std::string>> elements;
  for (const Cell& cell : cells) {
    elements.push_back(cell.has_text() ? std::optional<std::string>(cell.text) : std::nullopt);
  }
  std::string scratch;
  Tuple again;
  require(source::split_array(join_array(elements), scratch, again) && again == cells,
          "an array reads back");
}

void check_bytea(std::string_view text) {
  std::string bytes;
  require(source::read_bytea("\\x" + ascii_lower(arrow::HexEncode(text)), bytes) && bytes == text,
          "bytes read back");
  if (!source::read_bytea(text, bytes)) return;
  require_same("\\x" + ascii_lower(arrow::HexEncode(bytes)), ascii_lower(text),
               "only hexadecimal is bytes");
}

void check_column(const Tuple& cells, source::ColumnType type) {
  source::ColumnBuilder builder(type);
  builder.append(cells, 1);
  const auto arrays = builder.finish();
  const auto values = arrow::MakeArray(arrays.values);
  const auto misfits = arrays.misfits ? arrow::MakeArray(arrays.misfits) : nullptr;
  require_same(values->ValidateFull().message(), "", "Arrow finds the column valid");
  for (std::int64_t row = 0; row < std::ssize(cells); ++row) {
    const int places = (values->IsValid(row) ? 1 : 0) + (misfits && misfits->IsValid(row) ? 1 : 0);
    require(places == (cells[row].has_text() ? 1 : 0), "each value is kept, and only once");
  }
}

}  // namespace

void check_input(std::string_view input) {
  std::string scratch;
  Tuple cells;
  std::string line(input);
  std::ranges::replace(line, '\n', '\t');
  line += '\n';
  require(!source::split_copy_lines(line, std::ranges::count(line, '\t') + 1, scratch, cells),
          "tabs part the cells");
  require_array_to_read_back(cells);
  for (const Cell& cell : cells) check_bytea(cell.text);
  if (!is_utf8(input)) return;  // The decoder checks that later.
  for (const Type type : kTypes) {
    check_column(cells, {.scalar = type});
    check_column(cells, {.scalar = type, .is_array = true});
  }
}

}  // namespace skippr::fuzz

#include "decode/formats/xlsx/sheet_parser.h"

#include <optional>
#include <utility>

#include <fmt/format.h>

#include "decode/formats/xlsx/package.h"

namespace skippr::xlsx {
namespace {

// Excel's limits. Other writers go on past its last row, so that only bounds a gap.
constexpr std::uint32_t kLastRow = 1 << 20;
constexpr std::uint32_t kLastColumn = 1 << 14;

// As in worksheet/sheetData/row/c.
constexpr int kSectionDepth = 2;
constexpr int kRowDepth = 3;
constexpr int kCellDepth = 4;

std::optional<CellPlace> read_place(std::string_view name) {
  CellPlace place;
  for (; !name.empty() && name.front() >= 'A' && name.front() <= 'Z'; name.remove_prefix(1)) {
    place.column = (place.column * 26) + (name.front() - 'A' + 1);
    if (place.column > kLastColumn) return std::nullopt;
  }
  place.row = read_index(name).value_or(0);
  return place.row > 0 && place.column > 0 ? std::optional(place) : std::nullopt;
}

Cell::Type read_cell_type(std::string_view name) {
  if (name == "s") return Cell::Type::kSharedString;
  if (name == "n" || name.empty()) return Cell::Type::kNumber;
  if (name == "b") return Cell::Type::kBoolean;
  if (name == "e") return Cell::Type::kError;
  if (name == "d") return Cell::Type::kIsoDate;
  if (name == "str" || name == "inlineStr") return Cell::Type::kString;
  throw_damaged("a cell has an unknown type");
}

}  // namespace

std::string CellPlace::name() const {
  std::string letters;
  for (std::uint32_t rest = column; rest > 0; rest = (rest - 1) / 26) {
    letters.insert(letters.begin(), static_cast<char>('A' + ((rest - 1) % 26)));
  }
  return letters + std::to_string(row);
}

SheetParser::SheetParser(std::unique_ptr<ByteStream> part, const Limits& limits)
    : XmlParser(std::move(part), {.repeated_element = "row"}), limits_(limits) {}

void SheetParser::start(const XmlName& name, const XmlAttributes& attributes) {
  if (is_in_cell_) {
    start_in_cell(name.local);
  } else if (depth() == kSectionDepth) {
    is_in_data_ = name.local == "sheetData";
  } else if (!is_in_data_) {
    if (name.local == "mergeCell") start_merged(attributes.find("ref").value_or(""));
  } else if (name.local == "c" && depth() == kCellDepth) {
    start_cell(attributes);
  } else if (name.local == "row" && depth() == kRowDepth) {
    start_row(attributes);
  }
}

void SheetParser::end() {
  is_in_value_ = false;
  if (is_in_cell_ && depth() == kCellDepth) end_cell();
}

void SheetParser::text(std::string_view piece) {
  if (!is_in_value_) return;
  cell_.value += piece;
  if (cell_.value.size() > limits_.max_record_bytes) {
    throw_record_too_large(cell_.place.row, limits_);
  }
}

void SheetParser::start_row(const XmlAttributes& attributes) {
  const auto stated = attributes.find("r");
  const std::uint32_t row = stated ? read_index(*stated).value_or(0) : cell_.place.row + 1;
  if (row == 0) throw_damaged(fmt::format("the row after {} has a bad number", cell_.place.row));
  cell_.place = {row, 0};
}

void SheetParser::start_cell(const XmlAttributes& attributes) {
  is_in_cell_ = true;
  runs_ = {};
  ++cell_.place.column;
  cell_.type = Cell::Type::kNumber;
  cell_.style = 0;
  cell_.value.clear();
  cell_.has_formula = cell_.has_value = false;
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    const XmlName name = attributes.name(index);
    if (!name.prefix.empty()) continue;
    const std::string_view value = attributes.value(index);
    if (name.local == "r") {
      const std::optional<CellPlace> place = read_place(value);
      if (!place) throw_damaged(fmt::format("a cell in row {} has a bad name", cell_.place.row));
      cell_.place = *place;
    } else if (name.local == "s") {
      cell_.style = read_index(value).value_or(0);
    } else if (name.local == "t") {
      cell_.type = read_cell_type(value);
    }
  }
}

void SheetParser::start_in_cell(std::string_view element) {
  if (depth() > kCellDepth + 1) {
    runs_.start(element);
    is_in_value_ = runs_.is_in_value();
  } else if (element == "v" || element == "is") {
    is_in_value_ = element == "v";
    if (!is_in_value_) cell_.type = Cell::Type::kString;
    cell_.has_value = true;
    cell_.value.clear();
  } else if (element == "f") {
    cell_.has_formula = true;
  }
}

void SheetParser::start_merged(std::string_view range) {
  const std::size_t colon = range.find(':');
  const auto first = read_place(range.substr(0, colon));
  const auto last = read_place(range.substr(colon + 1));
  if (first && last) accept_merged({*first, *last});
}

void SheetParser::end_cell() {
  is_in_cell_ = false;
  if (cell_.type == Cell::Type::kString) {
    unescape(cell_.value);
  } else if (cell_.value.empty()) {
    cell_.has_value = false;
  }
  if (cell_.value.empty() && !cell_.has_formula) return;
  const CellPlace place = cell_.place;
  if (place <= last_accepted_ || place.row == 0) {
    throw_damaged(fmt::format("cell {} is out of order", place.name()));
  }
  if (place.column > kLastColumn || place.row - last_accepted_.row > kLastRow) {
    throw_damaged(fmt::format("cell {} is outside of any sheet", place.name()));
  }
  last_accepted_ = place;
  accept(cell_);
}

}  // namespace skippr::xlsx

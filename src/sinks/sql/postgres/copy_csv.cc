#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/string.h>
#include <fmt/format.h>

#include "io/arrow_text.h"
#include "sinks/sql/postgres/copy_format.h"

namespace skippr::postgres {
namespace {

/// ISO 8601 has a year 0 and signs, where Postgres has BC.
std::string with_era(const std::string& iso) {
  const std::size_t year_end = iso.find('-', 1);
  const std::int64_t year = std::stoll(iso.substr(0, year_end));
  return fmt::format("{:04}{}{}", year > 0 ? year : 1 - year, iso.substr(year_end),
                     year > 0 ? "" : " BC");
}

std::string array_text(const arrow::ListArray& lists, std::int64_t row, const Field& element) {
  std::string text = "{";
  for (auto index = lists.value_offset(row); index < lists.value_offset(row + 1); ++index) {
    if (text.size() > 1) text += ',';
    if (lists.values()->IsNull(index)) {
      text += "NULL";
      continue;
    }
    text += '"';
    for (const char c : input_text(*lists.values(), index, element)) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
    }
    text += '"';
  }
  return text + '}';
}

}  // namespace

std::string input_text(const arrow::Array& array, std::int64_t row, const Field& field) {
  if (array.type_id() == arrow::Type::LIST) {
    return array_text(static_cast<const arrow::ListArray&>(array), row, field.children.front());
  }
  const Kind kind = field.type.kind;
  if (kind == Kind::kBinary) {
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(array).GetView(row);
    return "\\x" + arrow::HexEncode(bytes);
  }
  const std::string text = value_text(array, row);
  return is_temporal(kind) && kind != Kind::kTime ? with_era(text) : text;
}

void append_csv(std::string& out, const arrow::RecordBatch& rows,
                std::span<const warehouse::Column> columns) {
  const arrow::ArrayVector& arrays = rows.columns();
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    for (std::size_t index = 0; index < arrays.size(); ++index) {
      if (index > 0) out += ',';
      if (arrays[index]->IsNull(row)) continue;
      // Quotes tell an empty text from null, and `\.` from the end of the data.
      out += '"';
      for (const char c : input_text(*arrays[index], row, *columns[index].field)) {
        out.append(c == '"' ? 2 : 1, c);
      }
      out += '"';
    }
    out += '\n';
  }
}

}  // namespace skippr::postgres

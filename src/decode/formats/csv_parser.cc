#include "decode/formats/csv_parser.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/formats/csv_scanner.h"
#include "decode/input/encoding.h"

namespace skippr {
namespace {

std::optional<Failure> find_fault(const CsvRow& row, const CsvShape& layout) {
  if (row.malformed) {
    return Failure{failure::kInvalidCsv, "a quote is not closed, or text follows a closing quote"};
  }
  for (std::size_t index = layout.columns.size(); index < row.cells.size(); ++index) {
    if (trim(row.cells[index].text).empty()) continue;
    return Failure{failure::kInvalidCsv, fmt::format("the row has {} cells, but the header has {}",
                                                     row.cell_count, layout.columns.size())};
  }
  return std::nullopt;
}

bool is_null(const CsvCell& cell, const CsvShape& layout) {
  if (cell.text.empty() && !cell.quoted) return true;
  return !layout.null_values.empty() && std::ranges::contains(layout.null_values, trim(cell.text));
}

void fill_tape(const CsvRow& row, const CsvShape& layout, Tape& tape) {
  tape.clear();
  const std::size_t record = tape.open({}, Kind::kStruct);
  for (std::size_t index = 0; index < layout.columns.size(); ++index) {
    const CsvShape::Column& column = layout.columns[index];
    const CsvCell cell = index < row.cells.size() ? row.cells[index] : CsvCell();
    if (!column.named && trim(cell.text).empty()) continue;
    Node& node = tape.add(column.key);
    if (is_null(cell, layout)) continue;
    node.type.kind = Kind::kString;
    node.form = Form::kCell;
    node.text = cell.has_doubled_quotes ? tape.keep(cell.unescaped()) : cell.text;
  }
  tape.close(record);
}

}  // namespace

void parse_csv(const Chunk& chunk, RecordSink& sink) {
  const CsvShape& layout = *std::get<std::shared_ptr<const CsvShape>>(chunk.content);
  if (layout.must_be_utf8) require_utf8(chunk.text, chunk.first_line, chunk.line_end);
  const bool all_valid = layout.must_be_utf8 || is_utf8(chunk.text);
  CsvScanner scanner(chunk.text, layout.delimiter, /*complete=*/true);
  Tape tape;
  while (const CsvRow* row = scanner.next()) {
    if (row->is_blank()) continue;
    if (!all_valid && !is_utf8(row->raw)) {
      sink.reject({failure::kInvalidText, "the row is not valid UTF-8"}, row->raw);
    } else if (auto fault = find_fault(*row, layout)) {
      sink.reject(std::move(*fault), row->raw);
    } else {
      fill_tape(*row, layout, tape);
      sink.accept(tape.root(), row->raw);
    }
  }
}

}  // namespace skippr

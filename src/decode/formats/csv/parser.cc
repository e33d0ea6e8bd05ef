#include "decode/formats/csv/parser.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/direct/csv_writer.h"
#include "decode/formats/csv/asides.h"
#include "decode/formats/csv/scanner.h"
#include "decode/input/encoding.h"

namespace skippr {
namespace {

std::optional<Failure> find_fault(const CsvRow& row, const CsvShape& layout) {
  if (row.malformed) {
    return Failure{failure::kInvalidCsv, "a quote is not closed, or text follows a closing quote"};
  }
  if (layout.dialect.is_sheet) return std::nullopt;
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

[[gnu::always_inline]] inline void add_cell(std::string_view key, const CsvCell& cell,
                                            const Notation* notation, const CsvShape& layout,
                                            Tape& tape) {
  Node& node = tape.add(key);
  if (is_null(cell, layout)) return;
  const auto text = cell.has_escapes ? tape.keep(cell.unescaped(layout.dialect)) : cell.text;
  if (!layout.dialect.is_sheet) [[likely]] {
    set_cell(node, text, notation);
  } else if (cell.quoted) {
    set_text_cell(node, text);
  } else {
    set_sheet_cell(node, text);
  }
}

void fill_tape(const CsvRow& row, const CsvShape& layout, Tape& tape) {
  tape.clear();
  const std::size_t record = tape.open({}, Kind::kStruct);
  const std::size_t width = layout.columns.size();
  const Notation* notations = layout.notations.size() == width ? layout.notations.data() : nullptr;
  for (std::size_t index = 0; index < width; ++index) {
    const CsvShape::Column& column = layout.columns[index];
    const CsvCell cell = index < row.cells.size() ? row.cells[index] : CsvCell();
    if (!column.named && !column.is_used && trim(cell.text).empty()) continue;
    add_cell(column.key, cell, notations != nullptr ? notations + index : nullptr, layout, tape);
  }
  // In a sheet, a cell beyond the header is no sign of a row that has slipped.
  for (std::size_t index = width; index < row.cells.size(); ++index) {
    if (trim(row.cells[index].text).empty()) continue;
    add_cell(tape.keep(unnamed_column_key(index)), row.cells[index], nullptr, layout, tape);
  }
  tape.close(record);
}

}  // namespace

std::string unnamed_column_key(std::size_t index) { return fmt::format("column {}", index + 1); }

void parse_csv(const Chunk& chunk, RecordSink& sink) {
  const CsvShape& layout = *std::get<std::shared_ptr<const CsvShape>>(chunk.content);
  if (layout.must_be_utf8) require_utf8(chunk.text, chunk.first_line, chunk.line_end);
  const bool all_valid = layout.must_be_utf8 || is_utf8(chunk.text);
  CsvScanner scanner(chunk.text, layout.dialect, /*complete=*/true);
  const Asides asides(layout);
  auto total = std::ranges::lower_bound(layout.totals, chunk.offset);
  Tape tape;
  DirectRuns runs(sink);
  DirectCsvWriter direct(layout, asides);
  const auto write_direct = [&](RowWriter& writer) {
    const std::size_t at = scanner.position();
    const std::size_t size =
        total != layout.totals.end() ? *total - chunk.offset - at : chunk.text.size();
    const DirectRuns::Run run = direct.write(chunk.text.substr(at, size), writer);
    scanner.move_to(at + run.raw.size());
    return run;
  };
  for (;;) {
    if (all_valid) runs.take(write_direct);
    const CsvRow* row = scanner.next();
    if (row == nullptr) break;
    if (row->is_blank()) continue;
    if (total != layout.totals.end() &&
        *total == chunk.offset + (row->raw.data() - chunk.text.data())) {
      sink.leave_out(aside::kTotal, row->raw);
      ++total;
    } else if (const std::string_view what = asides.classify(*row); !what.empty()) {
      sink.leave_out(what, row->raw);
    } else if (!all_valid && !is_utf8(row->raw)) {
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

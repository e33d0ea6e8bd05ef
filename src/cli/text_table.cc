#include "cli/text_table.h"

#include <algorithm>
#include <string>
#include <vector>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/console.h"
#include "io/arrow_text.h"

namespace skippr::cli {
namespace {

constexpr std::size_t kTerminalRows = 100;
/// Elsewhere, this many rows decide the widths, and the rest are streamed.
constexpr std::size_t kMeasuredRows = 10'000;
constexpr std::size_t kNarrowestCell = 27;
constexpr std::string_view kGap = "  ";

using Cells = std::vector<std::string>;

Cells cells_of(const arrow::RecordBatch& batch, std::int64_t row) {
  Cells cells;
  for (const auto& column : batch.columns()) {
    cells.push_back(column->IsNull(row) ? "NULL" : printable(value_text(*column, row)));
  }
  return cells;
}

class ColumnWidths {
 public:
  /// With a `screen_width`, wide cells are cut and columns past the edge are left out.
  ColumnWidths(const arrow::Schema& schema, const std::vector<Cells>& rows,
               std::size_t screen_width)
      : cuts_(screen_width > 0) {
    for (const auto& field : schema.fields()) {
      const std::size_t index = columns_.size();
      Column& column = columns_.emplace_back(printable(field->name()));
      column.is_number =
          arrow::is_numeric(field->type()->id()) || arrow::is_decimal(field->type()->id());
      column.width = display_width(column.name);
      for (const Cells& row : rows)
        column.width = std::max(column.width, display_width(row[index]));
    }
    while (cuts_ && total_width() > screen_width) {
      // A number that is cut would read as another number.
      const auto widest = std::ranges::max_element(
          columns_, {}, [](const Column& c) { return c.is_number ? 0 : c.width; });
      if (!widest->is_number && widest->width > kNarrowestCell) {
        widest->width -= std::min(widest->width - kNarrowestCell, total_width() - screen_width);
      } else if (columns_.size() > 1) {
        columns_.pop_back();
      } else {
        break;
      }
    }
  }

  std::size_t columns() const { return columns_.size(); }

  std::string header() const {
    Cells names;
    Cells rules;
    for (const Column& column : columns_) {
      names.push_back(column.name);
      rules.emplace_back(column.width, '-');
    }
    return line(names) + line(rules);
  }

  std::string line(const Cells& cells) const {
    std::string text;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const Column& column = columns_[index];
      const std::string cell = cuts_ ? abbreviate(cells[index], column.width) : cells[index];
      const std::string padding(column.width - std::min(column.width, display_width(cell)), ' ');
      const bool is_last = index + 1 == columns_.size();
      text += column.is_number ? padding + cell : (is_last ? cell : cell + padding);
      text += is_last ? "\n" : kGap;
    }
    return text;
  }

 private:
  struct Column {
    std::string name;
    std::size_t width = 0;
    bool is_number = false;
  };

  std::size_t total_width() const {
    std::size_t width = 0;
    for (const Column& column : columns_) width += column.width + kGap.size();
    return width - std::min(width, kGap.size());
  }

  bool cuts_;
  std::vector<Column> columns_;
};

}  // namespace

void write_table(sql::Result& result) {
  const std::size_t screen_width = terminal_width(STDOUT_FILENO);
  const std::size_t measured = screen_width > 0 ? kTerminalRows : kMeasuredRows;
  std::vector<Cells> head;
  std::shared_ptr<arrow::RecordBatch> batch = result.next();
  std::int64_t row = 0;
  while (batch && head.size() < measured) {
    if (row < batch->num_rows()) {
      head.push_back(cells_of(*batch, row++));
    } else {
      batch = result.next();
      row = 0;
    }
  }

  const ColumnWidths layout(*result.schema(), head, screen_width);
  std::string text = layout.header();
  for (const Cells& cells : head) text += layout.line(cells);
  std::size_t total = head.size();
  for (; batch; batch = result.next(), row = 0) {
    total += batch->num_rows() - row;
    for (; screen_width == 0 && row < batch->num_rows(); ++row)
      text += layout.line(cells_of(*batch, row));
    write_output(std::exchange(text, {}));
  }

  text += '(' + counted(total, "row");
  const std::size_t hidden = result.schema()->num_fields() - layout.columns();
  const bool is_cut = screen_width > 0 && total > head.size();
  if (is_cut) text += fmt::format(", the first {} shown", head.size());
  if (hidden > 0) text += fmt::format(", {} not shown", counted(hidden, "column"));
  write_output(text + (is_cut || hidden > 0 ? "; --format jsonl gives all)\n" : ")\n"));
}

}  // namespace skippr::cli

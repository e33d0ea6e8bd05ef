#include "decode/formats/xlsx/sheet_text.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "io/written_stream.h"

namespace skippr::xlsx {
namespace {

void append_quoted(std::string& out, std::string_view text) {
  const auto is_special = [](char c) { return c == '"' || c == '\\' || c == '\n' || c == '\r'; };
  out += '"';
  while (true) {
    const auto* special = std::ranges::find_if(text, is_special);
    out.append(text.begin(), special);
    if (special == text.end()) break;
    out += '\\';
    out += *special == '\n' ? 'n' : *special == '\r' ? 'r' : *special;
    text = {special + 1, text.end()};
  }
  out += '"';
}

[[noreturn]] void throw_uncalculated(CellPlace place, std::string_view fault) {
  throw Error(ErrorKind::kSource, fmt::format("cell {}: {}", place.name(), fault),
              "Skippr does not calculate formulas. Open the workbook in Excel, or in LibreOffice "
              "and press Ctrl+Shift+F9, and save it. Or have its writer store values.");
}

double stored_bytes_per_byte(const OpenSheet& sheet) {
  const ArchiveMember* part = sheet.archive.find(sheet.part);
  if (part == nullptr || part->size == 0) return 0;
  return static_cast<double>(sheet.stored_bytes) / static_cast<double>(part->size);
}

class SheetText final : public WrittenStream, private SheetParser {
 public:
  SheetText(std::shared_ptr<OpenSheet> sheet, std::int64_t& position)
      : SheetParser(open_part(sheet->archive, sheet->part), sheet->limits),
        sheet_(std::move(sheet)),
        cells_(sheet_->archive, sheet_->package, sheet_->limits),
        position_(position),
        stored_bytes_per_byte_(stored_bytes_per_byte(*sheet_)) {}

 private:
  bool write_more() override {
    if (has_ended_) return false;
    has_ended_ = !advance();
    position_ =
        static_cast<std::int64_t>(static_cast<double>(bytes_read()) * stored_bytes_per_byte_);
    // A few bytes may stand for a long shared string, or for thousands of empty cells.
    written_ += std::ssize(output());
    if (const std::int64_t limit = max_unpacked_bytes(sheet_->stored_bytes); written_ > limit) {
      throw Error(
          ErrorKind::kSource,
          fmt::format(
              "the sheet expands to more than {}, which is the limit for a workbook of its size",
              human_bytes(limit)),
          "If you trust it, save it as CSV. If not, leave it out with `exclude`.");
    }
    if (has_ended_) end_sheet();
    return true;
  }

  void accept(const Cell& cell) override {
    if (cell.has_formula) check_result(cell);
    const std::optional<StackedHeader>& header = sheet_->header;
    if (header && cell.place.row >= header->first_row && cell.place.row <= header->last_row) {
      if (at_.row < header->last_row) write_header(*header);
      return;
    }
    write(cell.place, cells_.read(cell));
    if (has_written_enough()) pause();
  }

  /// A value stays in the first cell of its range alone, as Excel's own sums and filters have it.
  void accept_merged(const CellRange& range) override {
    const std::uint32_t header_end = sheet_->header ? sheet_->header->last_row : 0;
    if (range.first.row == range.last.row || range.last.row <= header_end) return;
    if (tall_ranges_++ == 0) first_tall_range_ = range;
  }

  void write_header(const StackedHeader& header) {
    for (const auto& [column, name] : header.names) {
      write({header.last_row, column}, {name, /*is_text=*/true});
    }
  }

  void write(CellPlace place, CellValue value) {
    if (value.spelling.empty()) return;
    std::string& out = output();
    if (place.row != at_.row) {
      out.append(place.row - at_.row, '\n');
      at_ = {place.row, 1};
      row_bytes_ = 0;
    }
    for (; at_.column < place.column; ++at_.column) out += ',';
    if (value.is_text) {
      append_quoted(out, value.spelling);
    } else {
      out += value.spelling;
    }
    row_bytes_ += value.spelling.size();
    if (row_bytes_ > limits().max_record_bytes) throw_record_too_large(place.row, limits());
  }

  /// XlsxWriter stores 0 unless it is given the result. That is told from a true 0 by the column.
  void check_result(const Cell& cell) {
    if (!cell.has_value) throw_uncalculated(cell.place, "its formula has no stored result");
    if (!sheet_->package.asks_for_calculation) return;
    const auto [entry, is_first] = first_zeros_.try_emplace(cell.place.column, cell.place);
    if (cell.value != "0" || cell.type != Cell::Type::kNumber) entry->second.reset();
  }

  void end_sheet() {
    if (row_bytes_ > 0) output() += '\n';
    cells_.check_strings();
    for (const auto& [column, place] : first_zeros_) {
      if (!place) continue;
      throw_uncalculated(*place,
                         "the formulas in its column all hold 0, and the workbook says that they "
                         "have yet to be calculated");
    }
    if (tall_ranges_ == 0) return;
    sheet_->warnings.push_back(
        fmt::format("cells are merged over several rows in {}, such as {}:{}; as in Excel, only "
                    "the first row of each has the value",
                    counted(tall_ranges_, "place"), first_tall_range_.first.name(),
                    first_tall_range_.last.name()));
  }

  std::shared_ptr<OpenSheet> sheet_;
  CellReader cells_;
  std::int64_t& position_;
  double stored_bytes_per_byte_;
  std::int64_t written_ = 0;
  bool has_ended_ = false;
  /// The cell that the text has reached.
  CellPlace at_{1, 1};
  std::size_t row_bytes_ = 0;
  /// For each column with formulas, the first of them, until one has a result other than 0.
  std::map<std::uint32_t, std::optional<CellPlace>> first_zeros_;
  std::uint64_t tall_ranges_ = 0;
  CellRange first_tall_range_;
};

}  // namespace

std::unique_ptr<ByteStream> render_sheet(std::shared_ptr<OpenSheet> sheet, std::int64_t& position) {
  return std::make_unique<SheetText>(std::move(sheet), position);
}

}  // namespace skippr::xlsx

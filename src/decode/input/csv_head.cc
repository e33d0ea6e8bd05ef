#include "decode/input/csv_head.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {
namespace {

SniffedCsv sniff_growing(TextWindow& text, const CsvOptions& options, bool is_sheet,
                         const std::function<bool()>& is_being_written) {
  for (std::size_t size = kTextHeadBytes;; size = text.grow(size)) {
    std::string_view bytes = text.fill(size);
    const bool complete = bytes.size() < size;
    const std::size_t lines = bytes.find_last_of("\r\n") + 1;
    if (complete && lines < bytes.size() && is_being_written()) bytes = bytes.substr(0, lines);
    if (auto head = (is_sheet ? sniff_sheet : sniff_csv)(bytes, complete, options)) {
      return {*std::move(head), bytes, text.storage(), complete};
    }
  }
}

CsvOptions fill_in(CsvOptions options, const std::optional<CsvState>& earlier) {
  options.header = options.header.value_or(!earlier || earlier->has_header);
  if (!earlier) return options;
  options.delimiter = options.delimiter.value_or(earlier->delimiter);
  options.skip_rows = options.skip_rows.value_or(earlier->skip_rows);
  options.skip_after_header = options.skip_after_header.value_or(earlier->skip_after_header);
  if (earlier->quote == '\'') options.quote = options.quote.value_or('\'');
  return options;
}

/// Whether `head` is what `options` would give.
bool agrees(const CsvHead& head, const CsvOptions& options) {
  const CsvDialect& dialect = head.shape.dialect;
  return !head.doubt && options.header == head.shape.has_header &&
         options.delimiter.value_or(dialect.delimiter) == dialect.delimiter &&
         options.quote.value_or(dialect.quote) == dialect.quote &&
         options.skip_rows.value_or(head.skip_rows) == head.skip_rows &&
         options.skip_after_header.value_or(head.skip_after_header) == head.skip_after_header;
}

}  // namespace

SniffedCsv read_csv_head(TextWindow& text, const CsvOptions& options, bool is_sheet,
                         const std::optional<TextState>& earlier,
                         const std::function<bool()>& is_being_written) {
  SniffedCsv sniffed = sniff_growing(text, options, is_sheet, is_being_written);
  if (earlier) {
    if (const CsvOptions kept = fill_in(options, earlier->csv); !agrees(sniffed.head, kept)) {
      const bool is_sure = earlier->csv && earlier->csv->has_header && !sniffed.head.doubt;
      const std::size_t above_data = is_sure ? sniffed.head.data_offset : 0;
      sniffed = sniff_growing(text, kept, is_sheet, is_being_written);
      sniffed.bytes_above_data = above_data;
      sniffed.head.doubt.reset();
      sniffed.is_inherited = true;
    }
  }
  if (sniffed.head.shape.columns.size() > kMaxCsvCells) {
    throw Error(ErrorKind::kSource,
                fmt::format("the header has more than {}", counted(kMaxCsvCells, "cell")),
                "Check the file's line ends, or leave it out with the source's `exclude`.");
  }
  return sniffed;
}

}  // namespace skippr

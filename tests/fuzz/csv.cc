// The input is a line of settings and a CSV file. Of the settings, `;` fixes the delimiter, `h`
// says that there is no header, `s` skips a row, and `w` and `u` set the encoding. `c`, `e`, `f`
// and `q` set comment, escape, skip_footer and quote.

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "decode/formats/csv/scanner.h"
#include "schema/names.h"
#include "support/fuzz.h"
#include "support/transcript.h"

namespace skippr::fuzz {
namespace {

/// Takes each line of `text` for one cell, which may then hold any other byte.
void require_quoted_cells_to_read_back(std::string_view text) {
  const std::vector<std::string> cells = split(text, '\n');
  std::vector<std::string> quoted;
  quoted.reserve(cells.size());
  for (const std::string& cell : cells) quoted.push_back(quote_identifier(cell));
  const std::string written = fmt::format("{}\r\n", fmt::join(quoted, ","));

  const CsvDialect dialect;
  const auto unescaped = [&](const CsvCell& cell) { return cell.unescaped(dialect); };
  CsvScanner scanner(written, dialect, /*complete=*/true);
  const CsvRow* row = scanner.next();
  require(row != nullptr && !row->malformed && std::ranges::equal(row->cells, cells, {}, unescaped),
          "quoted cells read back");
  require(scanner.next() == nullptr, "they make one row");
}

}  // namespace

void check_input(std::string_view input) {
  const std::string settings = take_line(input);
  ReadOptions options{.format = "csv"};
  if (settings.contains(';')) options.csv.delimiter = ';';
  if (settings.contains('s')) options.csv.skip_rows = 1;
  if (settings.contains('u')) options.encoding = "utf-8";
  if (settings.contains('w')) options.encoding = "windows-1252";
  if (settings.contains('h')) options.csv.header = false;
  if (settings.contains('c')) options.csv.comment = "//";
  if (settings.contains('e')) options.csv.escape = '\\';
  if (settings.contains('f')) options.csv.skip_footer = 1;
  if (settings.contains('q')) options.csv.quote = '\0';
  require_cuts_not_to_matter(input, options);
  require_quoted_cells_to_read_back(input);
}

}  // namespace skippr::fuzz

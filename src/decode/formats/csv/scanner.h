#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/csv/shape.h"

namespace skippr {

/// Far more than any table has. Without a bound, a line of commas would take 24 times its size.
inline constexpr std::size_t kMaxCsvCells = 1'000'000;

struct CsvCell {
  /// Without its quotes, but with any escapes still in it.
  std::string_view text;
  bool quoted = false;
  bool has_escapes = false;

  std::string unescaped(const CsvDialect& dialect) const;
};

struct CsvRow {
  /// Without its line end, or the byte-order mark of a file that was joined on here.
  std::string_view raw;
  /// Past kMaxCsvCells it has only one more: the first that is not blank.
  std::vector<CsvCell> cells;
  std::size_t cell_count = 0;
  /// A quote is not closed, or text follows the closing one. Such a row ends with its first line,
  /// so that it swallows no other.
  bool malformed = false;
  /// It starts with CsvDialect::comment, and has no cells.
  bool is_comment = false;

  bool is_blank() const;
};

/// Cuts CSV text into rows and cells. Lines may end in LF, CRLF or CR.
class CsvScanner {
 public:
  /// `complete` says that nothing follows `text`. The dialect must outlive the scanner.
  CsvScanner(std::string_view text, const CsvDialect& dialect, bool complete)
      : text_(text), dialect_(dialect), complete_(complete) {}
  CsvScanner(std::string_view, CsvDialect&&, bool) = delete;

  /// The next row, which lasts until the next call, or null if no whole one is left.
  const CsvRow* next();

  /// Passes over the whole rows before the next one that has a quote, without cutting them up.
  void skip_unquoted_rows();

  /// Where the next row begins.
  std::size_t position() const { return at_; }
  void move_to(std::size_t row) { at_ = row; }

 private:
  /// Adds the cell whose quote is at `quote`. Returns where it ends, unless it is malformed.
  std::optional<std::size_t> take_quoted(std::size_t quote);
  /// The quote that closes `cell`, whose text begins at `at`, or npos.
  std::size_t find_close(std::size_t at, CsvCell& cell) const;
  /// Adds the cells of the row at `at`. Returns where it ends.
  std::size_t take_cells(std::size_t at);
  std::size_t line_end(std::size_t at) const;
  void add(const CsvCell& cell);
  std::size_t skip_padding(std::size_t at) const;
  /// The next delimiter or line end, or else the end of the text.
  std::size_t cell_end(std::size_t at);
  std::size_t cell_end_in_later_block(std::size_t at);

  std::string_view text_;
  const CsvDialect& dialect_;
  char delimiter_ = dialect_.delimiter;
  /// Equal to no character if there is none.
  int quote_ = dialect_.quote != '\0' ? dialect_.quote : INT_MAX;
  bool complete_;
  std::size_t at_ = 0;
  /// A bit for each delimiter and line end in the 64 bytes from `block_` on.
  std::size_t block_ = 0;
  std::uint64_t stops_ = 0;
  CsvRow row_;
};

/// The length of the longest prefix of `text` that is whole rows, or 0.
std::size_t last_csv_boundary(std::string_view text, const CsvDialect& dialect);

}  // namespace skippr

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "decode/values/notation.h"

namespace skippr {

/// How a text is cut into rows and cells.
struct CsvDialect {
  char delimiter = ',';
  /// '\0' if cells are never quoted.
  char quote = '"';
  /// Comes before a quote inside a quoted cell, and before itself. It is '\0' if quotes are
  /// doubled.
  char escape = '\0';
  /// Unless it is empty, a line that starts with it is a comment.
  std::string comment;
  /// The text is a Rendering of a sheet: quoted cells are text, and their line ends are escaped.
  bool is_sheet = false;

  bool operator==(const CsvDialect&) const = default;
};

/// All that it takes to read any row of a file.
struct CsvShape {
  struct Column {
    std::string key;
    /// A column with no name in the header exists only once it has a value.
    bool named = true;
    /// It is known to have one, so it takes its place from the first row on.
    bool is_used = false;
  };

  CsvDialect dialect;
  std::vector<Column> columns;
  bool has_header = true;
  /// One for each column, or none.
  std::vector<Notation> notations;
  /// Cells that are null in every column.
  std::vector<std::string> null_values;
  /// No encoding was declared, so a row that is not UTF-8 is no bad record, but fails the file.
  bool must_be_utf8 = false;

  /// The cells of the rows above the data, which come again where files have been joined.
  std::vector<std::vector<std::string>> head_rows;
  /// A line that starts with `#` is a comment if it cannot be a row.
  bool detects_comments = false;
  /// The first column holds numbers, dates or the like, so words there are not data.
  bool starts_with_value = false;
  /// Some column does, so no row of data has just the names of the header.
  bool names_values = false;
  /// Where the rows that add up others begin in the file, in order.
  std::vector<std::int64_t> totals;
};

}  // namespace skippr

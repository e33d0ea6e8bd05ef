#pragma once

#include <optional>
#include <string>
#include <vector>

namespace skippr {

/// What the user said about CSV files. Whatever is unset is detected.
struct CsvOptions {
  std::optional<char> delimiter;
  /// '\0' says that cells are never quoted.
  std::optional<char> quote;
  /// What comes before a quote inside a quoted cell.
  std::optional<char> escape;
  /// Starts the lines that are left out, wherever they are. Empty says that no line does.
  std::optional<std::string> comment;
  std::optional<bool> header;
  /// Lines above the header.
  std::optional<int> skip_rows;
  /// Rows between the header and the data, such as one of units.
  std::optional<int> skip_after_header;
  /// Rows below the data, such as totals and notes.
  std::optional<int> skip_footer;
  std::vector<std::string> null_values;
};

}  // namespace skippr

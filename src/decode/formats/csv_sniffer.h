#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/chunk.h"

namespace skippr {

/// What the user said about CSV files. Whatever is unset is detected.
struct CsvOptions {
  std::optional<char> delimiter;
  bool header = true;
  /// Lines above the header.
  std::optional<int> skip_rows;
  std::vector<std::string> null_values;
};

struct CsvHead {
  CsvShape layout;
  /// Where the first row of data begins.
  std::size_t data_offset = 0;
  /// Guesses that the user should hear of.
  std::vector<std::string> warnings;
};

/// Finds the delimiter and the header in the first bytes of a file; `complete` if they are all of
/// it. Nothing if they do not reach the end of the header.
std::optional<CsvHead> sniff_csv(std::string_view head, bool complete, const CsvOptions& options);

/// Whether `head` has at least two rows that agree on having several columns.
bool looks_tabular(std::string_view head, bool complete);

}  // namespace skippr

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skippr {

/// How the rows of a CSV file have been read so far, which the rest must follow.
struct CsvState {
  /// Otherwise nothing is settled, and the other members mean nothing.
  bool has_rows = false;
  char delimiter = ',';
  bool has_header = true;
  int skip_rows = 0;
  int skip_after_header = 0;
  char quote = '"';
  char escape = '\0';
  /// Other quoting might have read some row differently.
  bool has_met_quoting = false;
  /// From notations_to_text().
  std::string notations;
};

/// ReadPosition::state for text.
struct TextState {
  /// How many of the bytes, at the end, are records that more bytes could have continued.
  std::int64_t unfinished = 0;
  /// They end inside a top-level JSON array.
  bool in_array = false;
  /// Nothing for JSON, and for a position from when the first row was always the header.
  std::optional<CsvState> csv;

  static TextState parse(std::string_view text);

  /// Words with spaces between them.
  std::string spell() const;
};

}  // namespace skippr

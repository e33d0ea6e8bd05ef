// Rows that are kept to be compared with their neighbours, and what their cells look like.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "decode/formats/csv/scanner.h"

namespace skippr {

enum class Look : std::uint8_t {
  kBlank,  ///< Or a word for null.
  kWord,
  kBoolean,
  kNumber,
  kFigure,   ///< A date, a time, or other digits with punctuation.
  kAddress,  ///< Of a mailbox or a web page.
};

Look look_of(std::string_view cell);

/// Whether such cells are seldom names.
constexpr bool is_value(Look look) { return look != Look::kBlank && look != Look::kWord; }

std::optional<std::int64_t> read_integer(std::string_view cell);

/// A year may well head a column.
bool is_year(std::string_view cell);

/// It points into the text that it was read from.
struct SampleRow {
  /// Trimmed. A malformed row is one cell, and a comment has none.
  std::vector<CsvCell> cells;
  std::string_view raw;
  /// Where the next row begins.
  std::size_t end = 0;
  bool after_blank = false;
  bool malformed = false;

  /// Empty beyond the last.
  std::string_view cell(std::size_t index) const {
    return index < cells.size() ? cells[index].text : std::string_view();
  }
  /// Cells up to the last that is not empty.
  std::size_t width() const;
  std::size_t filled() const;
  /// The place of the first cell that is not empty.
  std::size_t indent() const;
  /// Years do not count.
  bool has_values() const;
};

using SampleRows = std::span<const SampleRow>;

enum class Comments : std::uint8_t { kSkip, kKeep };

/// The first rows of `text` that are not blank.
std::vector<SampleRow> sample_rows(std::string_view text, const CsvDialect& dialect, bool complete,
                                   std::size_t count = 100, Comments comments = Comments::kSkip);

/// The look of most cells in a column that are not blank. A value wins a tie.
Look usual_look(SampleRows rows, std::size_t column);

std::size_t count_words(std::string_view text);

}  // namespace skippr

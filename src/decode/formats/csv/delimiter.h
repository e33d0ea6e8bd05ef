#pragma once

#include <cstddef>
#include <string_view>

#include "decode/formats/csv/shape.h"

namespace skippr {

struct DelimiterGuess {
  char delimiter = ',';
  /// How many rows it gives as many cells as the header, if that has several.
  std::size_t agreeing = 0;
  /// The first line may be a title, or else the header of one column whose values have it in them.
  bool is_unclear = false;
};

/// Goes by the first rows of `text`, which are otherwise in `dialect`.
DelimiterGuess guess_delimiter(std::string_view text, CsvDialect dialect, bool complete);

/// Whether the first rows of `text` make sense only with `'` as their quote.
bool has_single_quotes(std::string_view text, CsvDialect dialect, bool complete);

}  // namespace skippr

// JSON whose records are arrays of values: `[["id","qty"],[1,2]]`, or one such array on each line.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "decode/formats/chunk.h"

namespace skippr {

struct JsonRowsHead {
  /// As it is at `data_offset`. Its `header` is set, and is empty if the file has no header row.
  JsonShape shape;
  /// Where the text after any header row begins.
  std::size_t data_offset = 0;
};

/// Nothing unless the records of a file that starts with `head` are arrays of values. `complete`
/// says that nothing follows. `header` is the user's word on whether the first row names the
/// columns. Throws kSource if there is none, and the rows do not tell.
std::optional<JsonRowsHead> sniff_json_rows(std::string_view head, bool complete,
                                            std::optional<bool> header, const Limits& limits);

/// Whether `text` opens with an array of values that has its line to itself, as no CSV header does.
bool opens_with_json_row(std::string_view text);

}  // namespace skippr

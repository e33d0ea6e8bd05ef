// The end of a text file, where a writer may have stopped in the middle of a record.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "decode/formats/chunk.h"

namespace skippr {

/// How a text that begins between records is cut into them.
struct Framing {
  /// Null for JSON.
  const CsvShape* csv = nullptr;
  JsonShape json;
  int max_nesting = 0;
};

/// The last text of a file, in up to three parts: records that are sure to be whole, records that
/// more text could continue, and what closes a JSON array, which moves when that gains an element.
struct FileEnd {
  std::size_t whole = 0;
  std::size_t unfinished = 0;
  /// The state after the first two.
  JsonShape json;
  /// The text does not close the array that its records are in.
  bool is_in_open_array = false;
};

FileEnd divide_end(std::string_view text, const Framing& framing);

/// Where to go on in `text`, whose first `unfinished` bytes were read as the end of a file. That is
/// before any record that was broken then and has been continued since. Nothing if a record that
/// became a row turns out to have been only a part of one.
std::optional<std::size_t> rejoin(std::string_view text, std::size_t unfinished,
                                  const Framing& framing);

}  // namespace skippr

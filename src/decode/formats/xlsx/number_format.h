#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_stream.h"

namespace skippr::xlsx {

/// What a cell's number stands for. Only the way that it is shown tells.
struct NumberFormat {
  enum class Meaning : std::uint8_t {
    kNumber,
    kDate,
    kDateTime,
    kTime,
    kDuration,
    kCode,
    kBoolean
  };

  Meaning meaning = Meaning::kNumber;
  /// For a code: a zero for each digit, as in "00000-0000".
  std::string pattern;
};

/// For a format such as `d/m/yyyy;@` (ECMA-376 part 1, 18.8.31).
NumberFormat parse_number_format(std::string_view code);

/// The format of each cell style in a styles part.
std::vector<NumberFormat> read_cell_styles(std::unique_ptr<ByteStream> part);

}  // namespace skippr::xlsx

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "decode/formats/xlsx/cell_reader.h"

namespace skippr::xlsx {

/// A header of several rows, in which merged cells group the columns:
///
///     | Region |      Q1      |
///     |        | Units | Cost |    Its names are "Region", "Q1 Units" and "Q1 Cost".
struct StackedHeader {
  std::uint32_t first_row = 0;
  std::uint32_t last_row = 0;
  /// By column.
  std::map<std::uint32_t, std::string> names;
};

/// Merged cells are listed at the end of a sheet, so this reads all of it if its head has the gaps
/// of such a header. Otherwise it reads only the head.
std::optional<StackedHeader> find_stacked_header(std::unique_ptr<ByteStream> part,
                                                 CellReader& cells, const Limits& limits);

}  // namespace skippr::xlsx

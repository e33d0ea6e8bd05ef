#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "decode/formats/xlsx/package.h"
#include "decode/formats/xlsx/stacked_header.h"

namespace skippr::xlsx {

/// A sheet that is being read, perhaps several times.
struct OpenSheet {
  ZipArchive archive;
  Package package;
  std::string part;
  Limits limits;
  /// Of the whole workbook.
  std::int64_t stored_bytes = 0;
  std::optional<StackedHeader> header;
  std::vector<std::string> warnings;
};

/// The sheet in Rendering::Form::kSheet. The stream throws kSource for a formula whose result was
/// never calculated, which may show only at its end.
std::unique_ptr<ByteStream> render_sheet(std::shared_ptr<OpenSheet> sheet, std::int64_t& position);

}  // namespace skippr::xlsx

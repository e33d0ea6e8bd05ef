#pragma once

#include <string_view>

#include "decode/formats/chunk.h"

namespace skippr {

/// Hands `sink` every row in `text` that is not blank. The header is not part of the text.
void parse_csv(std::string_view text, const CsvShape& layout, RecordSink& sink);

}  // namespace skippr

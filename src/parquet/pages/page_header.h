// Parquet's page headers, with a CRC. Arrow can write these too, but its CRC is much slower.
#pragma once

#include <string>

#include "parquet/pages/column_encoder.h"

namespace skippr::pages {

std::string data_page_header(const DataPage& page);

/// For the dictionary of `chunk`, which is stored as `compressed`.
std::string dictionary_page_header(const ColumnChunk& chunk, std::string_view compressed);

}  // namespace skippr::pages

#pragma once

#include <cstddef>
#include <string>

#include "decode/formats/chunk.h"

namespace skippr {

/// The key of a column that the header does not name, by its place from 0.
std::string unnamed_column_key(std::size_t index);

/// Hands `sink` every row of `chunk` that is not blank. The header is not part of its text.
void parse_csv(const Chunk& chunk, RecordSink& sink);

}  // namespace skippr

#pragma once

#include "decode/formats/chunk.h"

namespace skippr {

/// Hands `sink` every row of `chunk` that is not blank. The header is not part of its text.
void parse_csv(const Chunk& chunk, RecordSink& sink);

}  // namespace skippr

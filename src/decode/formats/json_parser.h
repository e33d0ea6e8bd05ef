#pragma once

#include <string_view>

#include "decode/formats/chunk.h"

namespace skippr {

/// Hands `sink` every record in `text`, which must be followed by kTextPadding readable bytes.
void parse_json(std::string_view text, const JsonShape& layout, const Limits& limits,
                RecordSink& sink);

/// The same for a chunk of an input. Throws kSource, with the place, at an element of an array that
/// is so broken that the later ones cannot be found.
void parse_json(const Chunk& chunk, const Limits& limits, RecordSink& sink);

/// Whether `text` is one valid JSON value.
bool is_json(std::string_view text);

}  // namespace skippr

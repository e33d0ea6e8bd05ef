// Decoding ahead of a chunk's turn is a guess, since the schemas may change before it comes.
#pragma once

#include <future>
#include <optional>

#include "engine/load/committer.h"
#include "engine/load/feed.h"

namespace skippr {

/// Nothing if there was no guess, or it failed, which may be a stale schema's doing.
inline std::optional<DecodedChunk> take_guess(std::future<DecodedChunk>& guess) {
  try {
    if (guess.valid()) return guess.get();
  } catch (const Error&) {
    // decode_in_turn() throws it again if it is real.
  }
  return std::nullopt;
}

/// What `committer` is sure to accept.
inline DecodedChunk decode_in_turn(const Chunk& chunk, const SourceFile& file,
                                   const Committer& committer, const DecodeRules& rules) {
  try {
    return decode_chunk(chunk, file.stream, *committer.schemas(), rules);
  } catch (const Error& error) {
    throw error.at(display_name(file));
  }
}

}  // namespace skippr

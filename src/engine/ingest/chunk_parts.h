// A chunk's size says little of its memory once it is decoded. Every row has a cell in every
// column, and a bad line of two bytes makes a deadletter of hundreds. So a dense chunk goes in
// parts.
#pragma once

#include <cstddef>
#include <optional>

#include "decode/formats/chunk.h"

namespace skippr {

/// About the most that a part takes once it is decoded.
inline constexpr std::size_t kMaxPartBytes = 16 << 20;

/// How many records such a part can have in a table with that many leaf columns.
std::size_t max_part_records(std::size_t columns);

/// About how many records `chunk` has. It may be far too high, but hardly too low.
std::size_t estimate_records(const Chunk& chunk);

/// About how much memory the chunk of a small file takes, where what describes it counts too.
std::size_t memory_with_overhead(const Chunk& chunk);

/// Takes about `records` whole records off the front of `chunk`, if it has many more. That is
/// judged from a sample of its text, so an ordinary chunk costs next to nothing. Typed rows are
/// never cut.
std::optional<Chunk> cut_front(Chunk& chunk, std::size_t records, const Limits& limits);

}  // namespace skippr

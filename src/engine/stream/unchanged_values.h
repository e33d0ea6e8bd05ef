#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "connector/intake.h"
#include "engine/stream/row_lookup.h"

namespace skippr {

/// Gives changes the values that they left out, from the rows that they replace. It works on
/// decoded rows, so a value stays exactly as the table has it, whatever renamed or converted its
/// column.
class UnchangedValues {
 public:
  /// The arguments must outlive it.
  UnchangedValues(const Pipeline& pipeline, Committer& committer);

  bool can_look_up() { return lookup_.is_possible(); }

  /// Adds `decoded` to the committer, a few rows at a time if their values are large. It has a row
  /// for each record of `chunk`. Throws kSource if an earlier row cannot be found.
  void fill_and_add(DecodedChunk decoded, std::span<const Unchanged> unchanged,
                    const SourceFile& file, const Chunk& chunk);

 private:
  Committer& committer_;
  RowLookup lookup_;
  /// What the rows of one step should take. They may take twice as much.
  std::int64_t step_bytes_;
  /// How many rows of each table to fill at once. It follows the size of the last values.
  std::map<std::string, std::size_t> steps_;
};

}  // namespace skippr

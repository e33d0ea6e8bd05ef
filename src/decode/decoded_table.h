#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "decode/formats/chunk.h"
#include "decode/merge_rules.h"

namespace skippr {

/// One table's share of a chunk.
struct DecodedTable {
  /// The schema that decoding began with; null if the table did not exist.
  std::shared_ptr<const Schema> base;
  /// The schema that it ended with; the same pointer if nothing changed.
  std::shared_ptr<const Schema> schema;
  /// The rows would have come out differently under a schema with more columns, so they stand
  /// only if `base` is still the table's schema.
  bool needs_exact_base = false;
  /// Their columns are those of `schema` by name, but may be fewer or narrower.
  std::vector<Rows> batches;
  std::int64_t cut_times = 0;
  /// Cells such as `#DIV/0!` that are null in the rows.
  std::int64_t error_cells = 0;
  /// What the table merges by that none of these records has.
  std::vector<AbsentField> absent_merge_fields;
};

}  // namespace skippr

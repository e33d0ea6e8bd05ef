#pragma once

#include <cstdint>

#include "connector/sink.h"
#include "sinks/sql/table.h"

namespace skippr::warehouse {

enum class Pace : std::uint8_t {
  kAtOnce,     ///< A row that the warehouse refuses fails the load.
  kCarefully,  ///< Rows that no such table could hold are sought out and rejected, which is slower.
  kLeniently,  ///< So are those that this table's constraints and triggers refuse.
};

/// Reshapes the table, begins its transaction, applies `batch`, and enters it in the table's
/// expected rows. Returns the rows left out, of which a mirror has none: see require_superseded().
Rejections load(Table& table, const Delivery& delivery, const Batch& batch, Pace pace);

}  // namespace skippr::warehouse

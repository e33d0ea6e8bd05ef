#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sources/postgres/route.h"

namespace skippr::postgres::source {

/// How many of a table's rows a copy is for.
enum class Extent : std::uint8_t {
  kBulk,
  /// The few that are new since the last copy.
  kIncrement,
  /// The first ones, for `discover`.
  kSample,
};

struct CopyJob {
  Route route;
  /// In SQL, as in "id > 7". Empty for all rows.
  std::string condition;
  /// If there are any, the condition is that a row is in one of these parts.
  std::vector<Oid> parts;
  Extent extent = Extent::kBulk;
  /// The copy takes the place of the rows that were loaded before.
  bool replaces = false;
  /// What becomes of the table's columns if so.
  Columns columns = Columns::kKept;
};

}  // namespace skippr::postgres::source

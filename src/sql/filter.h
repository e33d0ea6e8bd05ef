#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "connector/landed_files.h"

namespace skippr::sql {

/// A condition that every row meets which a query uses. The default is met by all.
struct Filter {
  enum class Test : std::uint8_t {
    kAll,  ///< Of `operands`, like kAny.
    kAny,
    kNull,
    kNotNull,
    kEqual,  ///< From here on, the column is compared with `value`.
    kNotEqual,
    kLess,
    kAtMost,
    kGreater,
    kAtLeast,
  };

  Test test = Test::kAll;
  std::vector<Filter> operands;
  /// The column, as the WAL knows it.
  int field_id = 0;
  Type type;
  Scalar value;

  /// False only if no row can meet it in a file whose columns have these ranges, by field id.
  bool may_match(const std::function<ValueRange(int)>& range_of) const;

  /// What it implies of these columns alone.
  Filter only(std::span<const int> field_ids) const;
};

}  // namespace skippr::sql

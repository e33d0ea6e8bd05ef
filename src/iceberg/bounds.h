#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "iceberg/schema.h"

namespace skippr::iceberg {

// A "value" here is in the spec's single-value binary form, for a primitive `type`.

/// Whether `a` sorts before `b`. Neither is NaN, and -0.0 sorts before +0.0.
bool value_less(TypeId type, std::string_view a, std::string_view b);

/// A decimal's value, from its digits as big-endian two's complement of any length.
std::string shortest_decimal(std::string_view bytes);

/// The bound to store for a column whose least value is `value`. Strings are cut to 16 code points,
/// and binary to 16 bytes. Nothing, if no safe bound can be given.
std::optional<std::string> lower_bound_for(TypeId type, std::string_view value);

/// Likewise for the greatest value. A value that is cut is raised, to stay an upper bound.
std::optional<std::string> upper_bound_for(TypeId type, std::string_view value);

}  // namespace skippr::iceberg

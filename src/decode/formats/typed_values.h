// What the formats that have types share in making values of ours.
#pragma once

#include <cstdint>
#include <string>

#include <arrow/type_fwd.h>

#include "decode/values/node.h"

namespace skippr {

/// Holds the seconds of any duration exactly, whatever its unit.
inline constexpr Type kSeconds = Type::decimal(28, 9);

/// Text, if none of our decimals holds every value.
Type decimal_or_text(int precision, int scale);

/// Gives a time or a timestamp its value. If that is too far from 1970 it returns false, and makes
/// the node a long, so that a message can show the count itself.
bool set_ticks(Node& node, std::int64_t ticks, arrow::TimeUnit::type unit);

/// "-1.500000000"
std::string format_seconds(std::int64_t ticks, arrow::TimeUnit::type unit);

}  // namespace skippr

// A column of numbers holds every number that comes for it, or the run stops: one that went to a
// sibling would be missing from every sum.
#pragma once

#include <string_view>

#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// Whether `value` is a number, of any size, and `leaf` a column of numbers.
bool is_number_for(const Field& leaf, const Node& value);

/// The type that `leaf`, a field of `schema`, must take for a `value` that is_number_for() it and
/// does not fit. Throws kSource if none is sure to be exact, or the table's sink cannot follow.
Type widen_for(const Field& leaf, const Node& value, const Schema& schema, std::string_view table,
               const DecodeRules& rules);

}  // namespace skippr

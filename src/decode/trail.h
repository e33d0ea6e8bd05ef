#pragma once

#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// The value in `record` for the field that `trail` ends at, or null if the field would be null or
/// the trail is empty. Of repeated keys the last counts.
const Node* find_value(const Node& record, const Trail& trail);

}  // namespace skippr

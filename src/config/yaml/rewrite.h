#pragma once

#include <string>

#include "config/place.h"
#include "config/value.h"

namespace skippr::yaml {

/// `text`, changed as little as need be to mean `wanted`: a map with all the root keys of `text`.
/// Every comment stays, and so do the order and spelling of whatever does not change. Before an
/// anchored value changes, its aliases are written out.
///
/// The result has been parsed and found to equal `wanted`; otherwise this throws at `file`.
std::string rewrite(std::string text, const ConfigValue& wanted, const Place& file);

}  // namespace skippr::yaml

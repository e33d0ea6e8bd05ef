#pragma once

#include <string>
#include <string_view>

#include "decode/values/node.h"

namespace skippr {

/// Appends `node` as compact JSON. Numbers keep their source text; binary values are base64.
void append_json(std::string& out, const Node& node);

std::string to_json(const Node& node);

/// What a text column stores for `node`: its source text, or JSON for a container. The result may
/// point into `scratch`.
std::string_view to_text(const Node& node, std::string& scratch);

}  // namespace skippr

#pragma once

#include <functional>
#include <string_view>

#include "decode/values/node.h"

namespace skippr {

/// Whether `text` begins as a JSON object or array does.
bool looks_like_json(std::string_view text);

/// Parses `text` and shows the value to `visit`. False, with no visit, unless it is one JSON value.
bool visit_json(std::string_view text, const std::function<void(const Node&)>& visit);

}  // namespace skippr

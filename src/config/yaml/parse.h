#pragma once

#include <string>
#include <vector>

#include "config/place.h"
#include "config/yaml/document.h"

namespace skippr::yaml {

/// The nodes of a Document.
std::vector<Node> parse_nodes(const std::string& text, const Place& file);

}  // namespace skippr::yaml

#pragma once

#include <map>
#include <string>

#include "schema/schema.h"

namespace skippr {

/// An example value for each column, by path. A path passes through lists without a mark.
using Examples = std::map<std::string, std::string, std::less<>>;

/// The columns as an indented tree, one a line, safe to show on a terminal.
std::string render_tree(const Schema& schema, const Examples& examples = {});

}  // namespace skippr

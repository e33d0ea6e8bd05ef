#pragma once

#include <string>

#include "rows/row_layout.h"

namespace skippr {

/// With a segment, all that decides the names of its files. It is in the journal before the first
/// of them is written, so a retry replaces them whatever the config says by then.
struct NamingPlan {
  bool as_json = false;
  RowLayout layout;
};

std::string to_text(const NamingPlan& plan);

/// The inverse of to_text().
NamingPlan parse_naming_plan(const std::string& text);

}  // namespace skippr

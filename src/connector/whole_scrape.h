#pragma once

#include <string>

namespace skippr {

/// A position that is set while `table` holds one whole reading of its source and nothing else, so
/// that the next may replace it unasked. Whatever adds other rows must remove it.
inline std::string whole_scrape_key(const std::string& table) { return "whole:" + table; }

}  // namespace skippr

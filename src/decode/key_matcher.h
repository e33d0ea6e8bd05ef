#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "base/string_map.h"
#include "decode/rules.h"
#include "schema/names.h"

namespace skippr {

/// Joins the keys of a flattened field. It becomes `_` in the column's name, yet keeps the key
/// apart from one that has a real `_` there, which would otherwise count as a repeat and be lost.
inline constexpr std::string_view kFlatSeparator = " › ";

/// Matches source keys with the paths of a config, by their column names.
class KeyMatcher {
 public:
  const std::string& name_of(std::string_view key) {
    const auto known = names_.find(key);
    if (known != names_.end()) return known->second;
    return names_.emplace(key, column_name(key)).first->second;
  }

  /// How many steps of `path` the key stands for: none, one, or more if it has dots of its own.
  std::size_t steps_matched(std::string_view key, std::span<const std::string> path) {
    if (name_of(key) == path.front()) return 1;
    if (!key.contains('.')) return 0;
    const Path own = parse_path(key);
    return std::ranges::mismatch(own, path).in1 == own.end() ? own.size() : 0;
  }

 private:
  StringMap<std::string> names_;
};

}  // namespace skippr

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace skippr {

struct StringHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
};

/// A hash map that can be searched by std::string_view without a copy.
template <typename Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

}  // namespace skippr

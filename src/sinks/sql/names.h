#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace skippr::warehouse {

struct NameRules {
  std::size_t max_bytes = 0;
  /// Names must work without quotes where that means ASCII capitals, digits and underscores.
  bool plain_capitals = false;
  /// In lower case.
  std::span<const std::string_view> reserved;
};

/// A name that the warehouse accepts, always the same, and never that of another `name`. A reserved
/// word gains an underscore. Any other that does not fit is cut, and ends in `__` and its hash.
std::string fitted_name(std::string_view name, const NameRules& rules);

/// A name for Skippr's own use, `_<word>_`, which fitted_name() never gives.
std::string own_name(std::string_view word, const NameRules& rules);

}  // namespace skippr::warehouse

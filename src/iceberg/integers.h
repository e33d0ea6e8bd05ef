#pragma once

#include <charconv>
#include <concepts>
#include <memory>
#include <optional>
#include <string_view>

namespace skippr::iceberg {

/// The number that is the whole of `text`, if T can hold it.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text) {
  T value = 0;
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

}  // namespace skippr::iceberg

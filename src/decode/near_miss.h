#pragma once

#include <span>
#include <string>
#include <string_view>

namespace skippr {

/// Whether one name looks like a slip for the other: they differ by their underscores, or by one
/// letter or swap. It is far stricter than nearest(), since a match stops a run, so `id` and `ip`
/// are no such pair, and neither are `line_1` and `line_2`.
bool is_near_miss(std::string_view a, std::string_view b);

/// Like suggest(), but it lists only the first few of many candidates.
std::string suggest_briefly(std::string_view name, std::span<const std::string> candidates);

}  // namespace skippr

#include "decode/near_miss.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

constexpr std::size_t kShortestName = 3;
constexpr std::size_t kListedCandidates = 12;

auto without_underscores(std::string_view name) {
  return name | std::views::filter([](char c) { return c != '_'; });
}

}  // namespace

bool is_near_miss(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  if (a == b || a.size() < kShortestName) return false;
  if (std::ranges::equal(without_underscores(a), without_underscores(b))) return true;
  while (!b.empty() && a.front() == b.front()) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  while (!b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  if (std::ranges::all_of(a, is_digit) && std::ranges::all_of(b, is_digit)) return false;
  return a.size() == 1 || (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

std::string suggest_briefly(std::string_view name, std::span<const std::string> candidates) {
  if (candidates.size() <= kListedCandidates || nearest(name, candidates)) {
    return suggest(name, candidates);
  }
  return fmt::format("Choose from: {} and {} more.",
                     fmt::join(candidates.first(kListedCandidates), ", "),
                     with_commas(candidates.size() - kListedCandidates));
}

}  // namespace skippr

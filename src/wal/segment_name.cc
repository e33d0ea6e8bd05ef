#include "wal/segment_name.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/random.h"

namespace skippr {

std::string new_segment_name(std::int64_t commit, int place) {
  return fmt::format("{:010}-{:06}-{:016x}.parquet", commit, place, random_bits());
}

std::string new_segment_name(std::int64_t commit, int place, int number) {
  return fmt::format("{:010}-{:06}-{:06}-{:016x}.parquet", commit, place, number, random_bits());
}

std::string successor_name(std::string_view name) {
  return fmt::format("{}-{:016x}.parquet", name.substr(0, name.rfind('-')), random_bits());
}

std::optional<std::int64_t> commit_in_name(std::string_view name) {
  constexpr std::string_view kShape = "0000000000-000000-";
  const auto fits = [](char shape, char c) {
    return shape == '-' ? c == '-' : c >= '0' && c <= '9';
  };
  if (!std::ranges::equal(kShape, name.substr(0, kShape.size()), fits)) return std::nullopt;
  return std::stoll(std::string(name.substr(0, kShape.find('-'))));
}

}  // namespace skippr

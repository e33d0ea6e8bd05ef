#pragma once

#include <cstdint>
#include <string>

#include <fmt/format.h>

namespace skippr::cli {

/// "0.25 s", "3 min 20 s", "26 h 5 min"
inline std::string duration_text(double seconds) {
  if (seconds < 60) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  const auto whole = static_cast<std::int64_t>(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace skippr::cli

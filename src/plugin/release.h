#pragma once

// The releases of a plugin, and the index that lists them in a registry.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skippr::plugin {

/// What this build can load.
inline constexpr std::string_view kPlatform = "linux-x86_64";

/// Three numbers, spelt in one way only, so its text is safe in a path.
struct Version {
  std::array<std::uint32_t, 3> numbers{};

  static std::optional<Version> parse(std::string_view text);
  std::string text() const;

  auto operator<=>(const Version&) const = default;
};

inline constexpr std::string_view kVersionHint = "Write three numbers, as in 1.4.0.";

struct Release {
  Version version;
  std::string platform;
  std::uint32_t abi = 0;
  std::string sha256;
};

/// In small hexadecimal digits.
std::string sha256_of(std::string_view bytes);

/// Throws kCorruptState unless `json` is a well-formed index.
std::vector<Release> parse_index(std::string_view json);
std::string format_index(std::span<const Release> releases);

/// Paths within a registry, for a name that is_plugin_name() admits and for kPlatform.
std::string index_path(std::string_view name);
std::string library_path(std::string_view name, const Version& version);

}  // namespace skippr::plugin

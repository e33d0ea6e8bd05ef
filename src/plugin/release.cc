#include "plugin/release.h"

#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <openssl/sha.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr::plugin {
namespace {

[[noreturn]] void fail_index(std::string_view fault) {
  throw Error(ErrorKind::kCorruptState, fmt::format("is not an index of releases: {}", fault),
              "A registry is a folder that `skipprd plugin publish` writes, served as it is.");
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  const std::vector<std::string> parts = split(text, '.');
  if (parts.size() != version.numbers.size()) return std::nullopt;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::string_view part = parts[index];
    std::from_chars(part.begin(), part.end(), version.numbers[index]);
  }
  if (version.text() != text) return std::nullopt;
  return version;
}

std::string Version::text() const { return fmt::to_string(fmt::join(numbers, ".")); }

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::vector<Release> parse_index(std::string_view json) {
  std::vector<Release> releases;
  try {
    const auto index = nlohmann::json::parse(json);
    for (const auto& entry : index.at("releases").get_ref<const nlohmann::json::array_t&>()) {
      const auto version = Version::parse(entry.at("version").get<std::string>());
      if (!version) fail_index("a version is not three numbers");
      releases.push_back({.version = *version,
                          .platform = entry.at("platform").get<std::string>(),
                          .abi = entry.at("abi").get<std::uint32_t>(),
                          .sha256 = entry.at("sha256").get<std::string>()});
    }
  } catch (const nlohmann::json::exception& error) {
    fail_index(printable(error.what()));
  }
  return releases;
}

std::string format_index(std::span<const Release> releases) {
  auto entries = nlohmann::ordered_json::array();
  for (const Release& release : releases) {
    entries.push_back({{"version", release.version.text()},
                       {"platform", release.platform},
                       {"abi", release.abi},
                       {"sha256", release.sha256}});
  }
  return nlohmann::ordered_json{{"releases", entries}}.dump(2) + '\n';
}

std::string index_path(std::string_view name) { return ascii_lower(name) + "/index.json"; }

std::string library_path(std::string_view name, const Version& version) {
  return fmt::format("{}/{}/{}.so", ascii_lower(name), version.text(), kPlatform);
}

}  // namespace skippr::plugin

#include "plugin/registry.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "io/disk.h"
#include "net/http/client.h"
#include "plugin/skippr_plugin.h"
#include "store/object_store.h"

namespace skippr::plugin {
namespace {

constexpr std::size_t kLargestFile = 512 << 20;
constexpr std::string_view kFileScheme = "file:///";

bool is_loadable(const Release& release) {
  return release.platform == kPlatform && release.abi == SKIPPR_PLUGIN_ABI;
}

bool spells_out_a_login(std::string_view url) {
  const std::size_t at = url.find('@');
  return at != std::string_view::npos && at < url.find('/', url.find("//") + 2) &&
         !url.substr(0, at).ends_with('}');
}

std::string list_releases(std::span<const Release> releases) {
  std::vector<std::string> items;
  for (const Release& release : releases) {
    items.push_back(is_loadable(release) ? release.version.text()
                                         : fmt::format("{} ({}, ABI {})", release.version.text(),
                                                       printable(release.platform), release.abi));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

}  // namespace

Registry::Registry(const Options& skippr, std::stop_token stop)
    : url_(skippr.text("plugin_registry")),
      shown_(skippr.as_written("plugin_registry")),
      stop_(std::move(stop)) {
  const bool is_web = http::origin(url_) && url_.find_first_of("?#") == std::string::npos;
  if (!is_web && !url_.starts_with(kFileScheme)) {
    skippr.reject("plugin_registry", "is not the URL of a folder",
                  "Write https://host/folder, http://host/folder or file:///folder.");
  }
  if (is_web && spells_out_a_login(shown_)) {
    skippr.reject("plugin_registry", "holds a password",
                  "Put it in a variable, as in https://me:${PASSWORD}@host/folder.");
  }
  if (!url_.ends_with('/')) url_ += '/';
  if (!shown_.ends_with('/')) shown_ += '/';
}

Release Registry::choose(std::string_view name, const std::optional<Version>& wanted,
                         std::span<const std::string> built_in) const {
  const std::string path = index_path(name);
  std::vector<Release> releases;
  try {
    if (const auto index = get(path)) releases = parse_index(*index);
  } catch (const Error& error) {
    throw error.at(describe(path));
  }
  if (releases.empty()) {
    throw Error(ErrorKind::kConfig,
                fmt::format("no such plugin is built in, or in the registry {}", shown_),
                suggest(name, built_in));
  }
  std::ranges::sort(releases, std::ranges::greater(), &Release::version);
  const auto found = std::ranges::find_if(releases, [&](const Release& release) {
    return is_loadable(release) && (!wanted || release.version == *wanted);
  });
  if (found != releases.end()) return *found;
  throw Error(ErrorKind::kConfig,
              fmt::format("the registry {} has no release{} for {} and plugin ABI {}; it has {}",
                          shown_, wanted ? ' ' + wanted->text() : "", kPlatform, SKIPPR_PLUGIN_ABI,
                          list_releases(releases)),
              "Name a release that fits with `version`, or publish one.");
}

std::string Registry::download(std::string_view name, const Release& release) const {
  const std::string path = library_path(name, release.version);
  try {
    std::optional<std::string> library = get(path);
    if (library && sha256_of(*library) == release.sha256) return *std::move(library);
    throw Error(ErrorKind::kCorruptState,
                library ? "does not have the SHA-256 that the index gives, so it was not used"
                        : "is in the index, but missing",
                "Have the registry's owner restore the file that was published.");
  } catch (const Error& error) {
    throw error.at(describe(path));
  }
}

std::optional<std::string> Registry::get(const std::string& path) const {
  if (url_.starts_with(kFileScheme)) return read_file(local_path(url_ + path));
  http::Response response =
      http::send({.url = url_ + path, .max_response_bytes = kLargestFile}, stop_);
  if (response.ok()) return std::move(response.body);
  if (response.status == 404) return std::nullopt;
  const std::string message = fmt::format("the server answered {}", response.status);
  if (response.status >= 500 || response.status == 429) {
    throw Error(ErrorKind::kRetryable, message, "Try again later.");
  }
  throw Error(ErrorKind::kConfig, message,
              "Check `plugin_registry` and the plugin's name. Redirects are not followed.");
}

std::string Registry::describe(std::string_view path) const {
  return fmt::format("{}{}", shown_, path);
}

}  // namespace skippr::plugin

#include "plugin/publish.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "config/text_file.h"
#include "io/disk.h"
#include "plugin/library.h"
#include "plugin/skippr_plugin.h"

namespace skippr::plugin {

namespace fs = std::filesystem;

Published publish(const fs::path& library, const fs::path& folder) {
  const std::optional<std::string> bytes = read_file(library);
  if (!bytes) {
    throw Error(ErrorKind::kConfig, fmt::format("{} does not exist", library.native()),
                "Name the shared library that you built.");
  }
  const Library loaded = load_library(library);
  Published published{.name = loaded.spec.plugin,
                      .release = Release{.version = loaded.version,
                                         .platform = std::string(kPlatform),
                                         .abi = SKIPPR_PLUGIN_ABI,
                                         .sha256 = sha256_of(*bytes)}};
  const fs::path index = folder / index_path(published.name);
  update_file(index, [&](const std::optional<std::string>& before) {
    std::vector<Release> releases;
    try {
      if (before) releases = parse_index(*before);
    } catch (const Error& error) {
      throw error.at(index.native());
    }
    const auto same = std::ranges::find_if(releases, [&](const Release& release) {
      return release.version == loaded.version && release.platform == kPlatform;
    });
    published.is_new = same == releases.end();
    if (!published.is_new && same->sha256 != published.release.sha256) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("{} already lists another build as {} {}", index.native(),
                              published.name, loaded.version.text()),
                  "A release never changes. Give this build a new version.");
    }
    const fs::path target = fs::absolute(folder / library_path(published.name, loaded.version));
    local_disk().create_folders(target.parent_path());
    write_atomically(local_disk(), target, *bytes);
    if (published.is_new) releases.push_back(published.release);
    return format_index(releases);
  });
  return published;
}

}  // namespace skippr::plugin

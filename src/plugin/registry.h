#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "config/options.h"
#include "plugin/release.h"

namespace skippr::plugin {

/// A static folder of plugins behind a URL. Errors name it as the config does, since a URL from the
/// environment may hold a password.
class Registry {
 public:
  /// Reads `plugin_registry` from the `skippr` section. Touches nothing.
  Registry(const Options& skippr, std::stop_token stop);

  /// The release that is `wanted`, or else the newest that this build can load. If there is no such
  /// plugin, the error suggests one of the `built_in` names.
  Release choose(std::string_view name, const std::optional<Version>& wanted,
                 std::span<const std::string> built_in) const;

  /// The library, checked against the release's SHA-256.
  std::string download(std::string_view name, const Release& release) const;

 private:
  std::optional<std::string> get(const std::string& path) const;
  std::string describe(std::string_view path) const;

  std::string url_;
  std::string shown_;
  std::stop_token stop_;
};

}  // namespace skippr::plugin

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "config/connector_spec.h"
#include "config/options.h"
#include "plugin/skippr_plugin.h"

namespace skippr::plugin {

/// What one instance of a plugin calls back: it hands out options and takes failures.
class Host : public SkipprHost {
 public:
  /// `options` follow `spec`.
  Host(const ConnectorSpec& spec, const Options& options);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  /// Takes what a function of the plugin returned, and throws the failure if it is one.
  void check(int status);

  /// The values of the options that are paths.
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  static const char* get_option(SkipprHost* host, const char* name) noexcept;
  static int take_failure(SkipprHost* host, SkipprErrorKind kind, const char* message,
                          const char* hint) noexcept;
  std::string without_secrets(const char* text) const;

  std::string plugin_;
  std::map<std::string, std::string, std::less<>> values_;
  /// Each secret's value and its `${NAME}`, longest value first.
  Named<std::string> secrets_;
  std::vector<std::filesystem::path> paths_;
  std::optional<Error> failure_;
};

}  // namespace skippr::plugin

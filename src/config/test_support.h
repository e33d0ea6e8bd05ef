#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "base/error.h"
#include "config/config.h"

namespace skippr::testing {

class TempFolder;

/// Connectors that have, between them, every kind of option.
std::vector<ConnectorSpec> sample_connectors();

Environment environment_of(std::map<std::string, std::string> variables = {});

using CallMatcher = ::testing::Matcher<std::function<void()>>;

/// Matches a callable that throws a config Error which says `text`.
CallMatcher refuses(const std::string& text);

/// The same, for an Error that also keeps quiet about `hidden`.
CallMatcher refuses_without(const std::string& text, const std::string& hidden);

/// The options of a connector that must be there.
Options options_of(const std::optional<ResolvedConnector>& connector);

/// A folder for a skippr.yml and the files around it.
class ConfigFolder : public ::testing::Test {
 public:
  ConfigFolder();
  ~ConfigFolder() override;

 protected:
  /// Writes skippr.yml and loads it.
  Config load(std::string_view text, std::map<std::string, std::string> variables = {}) const;
  Config open(const std::filesystem::path& name = "skippr.yml") const;
  std::string read(const std::filesystem::path& name = "skippr.yml") const;
  void write(const std::filesystem::path& name, std::string_view text) const;
  std::filesystem::path path(const std::filesystem::path& name) const;

 private:
  std::unique_ptr<TempFolder> folder_;
};

}  // namespace skippr::testing

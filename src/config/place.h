#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "config/value.h"

namespace skippr {

/// Where in a config a fault lies. Each part is left out of messages if it is empty.
struct Place {
  std::string file;
  int line = 0;
  std::string path;  ///< "data_sinks.lake.SkipprLake"

  /// The top of `file`, which is named from the working directory if it lies below it.
  static Place in_file(const std::filesystem::path& file);

  /// The place of a member of the map that is here.
  Place at(const ConfigValue& member) const;

  /// The place of `key` in `map`, which is here. An absent key has the map's line.
  Place at(const ConfigValue& map, std::string_view key) const;

  /// "skippr.yml:12: data_sinks.lake.SkipprLake"
  std::string describe() const;

  /// Throws a config Error that is safe to print.
  [[noreturn]] void fail(std::string_view message, std::string_view hint = {}) const;
};

}  // namespace skippr

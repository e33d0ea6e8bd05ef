#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "config/environment.h"
#include "config/option.h"
#include "config/options.h"
#include "config/place.h"
#include "config/value.h"

namespace skippr {

/// One resolved option, or a block of them: what Options reads.
struct Setting {
  Option option;
  Place place;
  ConfigValue written;           ///< A variable that stood in for an absent key is `${NAME}` here.
  ConfigValue value;             ///< Expanded and conformed; null if there is none.
  bool is_set = false;           ///< By the user, not by default.
  Named<std::string> variables;  ///< What the environment gave to `value`.
  std::vector<Setting> members;  ///< Of an object or a map of objects.
};

/// What values are resolved against.
struct Surroundings {
  std::filesystem::path folder;
  Environment environment;
};

/// Validates a block as it is written, then applies references, variables and defaults.
Options resolve_block(std::span<const Option> options, const ConfigValue& block, const Place& place,
                      const Surroundings& surroundings);

/// Applies only defaults, to a block whose references are expanded and whose paths are absolute.
Options resolve_settled_block(std::span<const Option> options, const ConfigValue& block);

}  // namespace skippr

#include "config/sink_variables.h"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace skippr {
namespace {

using enum ConnectorRole;

constexpr const char* kPluginVariable = "DATA_OUTPUT_PLUGIN_NAME";
/// The one variable that is a whole sink by itself.
constexpr const char* kPathVariable = "DATA_OUTPUT_PATH";

/// A variable that is set, and the sinks that would read it.
struct SinkVariable {
  std::string name;
  std::vector<std::string> plugins;
};

/// A key with a default only tunes a sink, and other tools read the likes of POSTGRES_USER too.
bool describes_destination(const Option& option) {
  return !option.default_value &&
         (option.env.contains("_OUTPUT_") || option.env.ends_with("_DATABASE"));
}

bool contains_text(const ConfigValue& value, const std::string& text) {
  return value.text.contains(text) || std::ranges::any_of(value.children, [&](const auto& child) {
           return contains_text(child, text);
         });
}

/// Whether the config refers to the variable, or has a sink that takes a key from it.
bool is_used_by_config(const ConfigStructure& structure, const std::string& variable) {
  for (const ConnectorRole role : {kDataSink, kSchemaSink, kDeadletterSink}) {
    for (const std::string& name : structure.tree()[role_section(role)].keys()) {
      const Entry entry = structure.entry(role, name, {});
      const auto reads_it = [&](const Option& option) {
        return option.env == variable && entry.block()[option.name].is_null();
      };
      if (std::ranges::any_of(entry.spec->options, reads_it)) return true;
    }
  }
  return contains_text(structure.tree(), fmt::format("${{{}}}", variable));
}

std::vector<SinkVariable> unused_variables(const ConfigStructure& structure,
                                           const Environment& environment) {
  std::vector<SinkVariable> found;
  for (const std::string& plugin : structure.plugin_names(kDataSink)) {
    for (const Option& option : structure.find_plugin(kDataSink, plugin)->options) {
      if (!describes_destination(option) || environment(option.env).value_or("").empty() ||
          is_used_by_config(structure, option.env)) {
        continue;
      }
      auto variable = std::ranges::find(found, option.env, &SinkVariable::name);
      if (variable == found.end()) variable = found.insert(variable, {.name = option.env});
      variable->plugins.push_back(plugin);
    }
  }
  return found;
}

[[noreturn]] void refuse(const SinkVariable& variable, std::string_view fault,
                         std::string_view other_cure) {
  Place{.path = variable.name}.fail(
      fault, fmt::format("Set {} to {}. {}", kPluginVariable, fmt::join(variable.plugins, " or "),
                         other_cure));
}

/// Such as a Glue database beside `S3`, which reads the other variables of `Athena`.
void refuse_half_read_sink(const std::vector<SinkVariable>& variables, const std::string& plugin) {
  const auto is_read = [&](const SinkVariable& variable) {
    return std::ranges::contains(variable.plugins, plugin);
  };
  for (const SinkVariable& variable : variables) {
    if (is_read(variable) || !variable.name.starts_with("SCHEMA_OUTPUT_")) continue;
    if (std::ranges::any_of(variables, [&](const SinkVariable& other) {
          return is_read(other) && std::ranges::contains(other.plugins, variable.plugins.front());
        })) {
      refuse(variable, fmt::format("is set, but the {} sink does not read it", plugin),
             "Or unset the variable.");
    }
  }
}

}  // namespace

const ConnectorSpec* sink_from_variables(const ConfigStructure& structure,
                                         const Environment& environment) {
  const std::string plugin = environment(kPluginVariable).value_or("");
  if (equals_ignoring_case(plugin, "none")) return nullptr;
  const std::vector<SinkVariable> variables = unused_variables(structure, environment);
  if (!plugin.empty()) {
    const ConnectorSpec* spec = structure.find_plugin(kDataSink, plugin);
    if (spec == nullptr) {
      Place{.path = kPluginVariable}.fail("names no data sink plugin",
                                          suggest(plugin, structure.plugin_names(kDataSink)));
    }
    refuse_half_read_sink(variables, plugin);
    return spec;
  }
  for (const SinkVariable& variable : variables) {
    if (variable.name == kPathVariable) continue;
    refuse(variable, "is set, but no sink is chosen that would read it",
           "To keep the rows in the WAL, set that to none.");
  }
  return variables.empty() ? nullptr
                           : structure.find_plugin(kDataSink, variables.front().plugins.front());
}

}  // namespace skippr

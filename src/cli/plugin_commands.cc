#include "cli/plugin_commands.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/text.h"
#include "config/structure.h"
#include "engine/registry.h"
#include "plugin/publish.h"

namespace skippr::cli {
namespace {

/// "click-house" gives ClickHouse, unless an entry of `section` spells that name in another case.
std::string plugin_name(std::string kind, const ConfigValue& section) {
  std::ranges::replace(kind, '_', '-');
  std::string name;
  for (std::string word : split(kind, '-')) {
    if (word.empty()) continue;
    word.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(word.front())));
    name += word;
  }
  for (const ConfigValue& entry : section.children) {
    for (const ConfigValue& member : entry.children) {
      if (equals_ignoring_case(member.key, name)) return member.key;
    }
  }
  return name;
}

/// The parser has not yet reached the arguments after KIND, and cannot until it knows their flags.
ConfigValue long_flags(std::span<const std::string> arguments) {
  ConfigValue flags = ConfigValue::map();
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    if (!argument.starts_with("--")) continue;
    const std::size_t equals = argument.find('=');
    const std::string next = index + 1 < arguments.size() ? arguments[index + 1] : "";
    flags.set(argument.substr(0, equals),
              equals == std::string::npos ? next : argument.substr(equals + 1));
  }
  return flags;
}

ConfigValue written_config(const ConfigValue& flags) {
  std::optional<std::filesystem::path> named;
  if (const ConfigValue* flag = flags.find("--config")) named = flag->text;
  const auto file = Config::find_file(named, process_environment());
  std::error_code absent;
  ConfigValue tree;
  if (file && std::filesystem::exists(*file, absent)) {
    tree = Config::load(*file, connector_specs()).written();
  }
  if (const ConfigValue* flag = flags.find("--plugin-registry")) {
    tree.member("skippr").set("plugin_registry", *flag);
  }
  return tree;
}

}  // namespace

void run_publish(Invocation& invocation, const std::filesystem::path& library,
                 const std::filesystem::path& folder) {
  const auto [name, release, is_new] = plugin::publish(library, folder);
  invocation.console.print(fmt::format(
      "{} {} {} in {}, with SHA-256 {}", name, release.version.text(),
      is_new ? "is now published" : "was already published", folder.native(), release.sha256));
}

std::optional<ConnectorSpec> find_external_kind(
    ConnectorRole role, std::string_view kind, std::span<const std::string> arguments,
    const std::function<bool(const std::string&)>& is_taken) {
  const std::vector<ConnectorSpec> built_in = connector_specs();
  const auto is_meant = [&, name = plugin_name(std::string(kind), {})](const ConnectorSpec& spec) {
    return plays(spec, role) && equals_ignoring_case(spec.plugin, name);
  };
  if (std::ranges::any_of(built_in, is_meant)) return std::nullopt;

  const ConfigValue flags = long_flags(arguments);
  ConfigValue block = ConfigValue::map();
  for (const ConfigValue& flag : flags.children) {
    if (is_taken(flag.key)) continue;
    std::string key = flag.key.substr(2);
    std::ranges::replace(key, '-', '_');
    block.set(key, flag);
  }
  const ConfigValue tree = written_config(flags);
  const auto spec =
      ConfigStructure(tree, built_in, {})
          .spec_for(role, plugin_name(std::string(kind), tree[role_section(role)]), block);
  return spec ? std::optional(*spec) : std::nullopt;
}

}  // namespace skippr::cli

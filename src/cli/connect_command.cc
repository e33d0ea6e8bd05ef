#include "cli/connect_command.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/ranges.h>

#include "base/text.h"
#include "config/edit.h"
#include "config/reference.h"
#include "config/structure.h"
#include "engine/registry.h"

namespace skippr::cli {
namespace {

namespace fs = std::filesystem;
using enum ConnectorRole;
using enum OptionType;

bool is_map(OptionType type) {
  return type == kTextMap || type == kScalarMap || type == kObjectMap;
}
bool is_list(OptionType type) { return type == kList || type == kExactList; }

std::string value_name(const Option& option) {
  if (option.secret) return "'${NAME}'";
  if (!option.choices.empty()) return fmt::to_string(fmt::join(option.choices, "|"));
  if (option.type == kObjectMap) return "NAME.KEY=VALUE";
  if (is_map(option.type)) return "KEY=VALUE";
  switch (option.type) {
    case kInteger: return "N";
    case kBoolean: return "true|false";
    case kByteSize: return "SIZE";
    case kPath: return "PATH";
    default: return "TEXT";
  }
}

std::string describe(const Option& option) {
  std::string help = option.help;
  if (is_list(option.type) || is_map(option.type)) help += " Repeat the flag to give several.";
  if (option.default_value) {
    help += fmt::format(" Default: {}.", *option.default_value);
  } else if (option.required) {
    help += " Required.";
  }
  if (!option.env.empty()) help += fmt::format(" Environment variable: {}.", option.env);
  return help;
}

void collect_flags(std::span<const Option> options, const std::vector<std::string>& parent,
                   std::vector<FieldFlag>& flags) {
  for (const Option& option : options) {
    std::vector<std::string> path = parent;
    path.push_back(option.name);
    if (option.type == kObject) {
      collect_flags(option.members, path, flags);
      continue;
    }
    flags.push_back({.name = hyphenated(fmt::format("--{}", fmt::join(path, "-"))),
                     .path = path,
                     .type = option.type,
                     .value_name = value_name(option),
                     .help = describe(option)});
  }
}

/// The field after one more use of its flag. A lone `${NAME}` stands for the whole field.
ConfigValue grown(ConfigValue field, const FieldFlag& flag, const std::string& text) {
  if (field.is_null() && (!is_map(flag.type) || is_reference(text))) return text;
  if (flag.type == kList) return field.text + "," + text;
  if (flag.type == kExactList) {
    if (!field.is_list()) field = ConfigValue::list({ConfigValue(field.text)});
    field.children.emplace_back(text);
    return field;
  }
  if (!is_map(flag.type)) return text;
  const std::size_t equals = text.find('=');
  const std::string key = text.substr(0, equals);
  const std::size_t dot = key.rfind('.');
  const bool has_blocks = flag.type == kObjectMap;
  if (equals == std::string::npos || field.is_scalar() ||
      (has_blocks && dot == std::string::npos)) {
    throw Error(ErrorKind::kConfig, flag.name + " takes " + flag.value_name,
                "Repeat the flag for each key, or give one '${NAME}' that holds JSON.");
  }
  if (has_blocks) {
    field.member(key.substr(0, dot)).set(key.substr(dot + 1), text.substr(equals + 1));
  } else {
    field.set(key, text.substr(equals + 1));
  }
  return field;
}

std::string choose_pipeline(const Invocation& invocation, const Config& config) {
  if (invocation.pipeline) return *invocation.pipeline;
  const std::vector<std::string> names = config.pipeline_names();
  if (names.size() == 1) return names.front();
  throw Error(ErrorKind::kConfig,
              names.empty() ? "there is no pipeline yet" : "the config has several pipelines",
              fmt::format("Name a new one with --pipeline{}{}.",
                          names.empty() ? "" : ", or choose from: ", fmt::join(names, ", ")));
}

/// The entry that the pipeline has in `role`, if it names one outright.
std::optional<std::string> entry_of(const Config& config, const std::string& pipeline,
                                    ConnectorRole role) {
  std::string name = entry_name(role, config.written()["pipelines"][pipeline][role_key(role)].text);
  if (config.written()[role_section(role)].find(name) == nullptr) return std::nullopt;
  return name;
}

std::string default_name(const Config& config, const std::string& pipeline, ConnectorRole role) {
  if (auto name = entry_of(config, pipeline, role)) return *std::move(name);
  if (config.written()[role_section(role)].find(pipeline) == nullptr) return pipeline;
  throw Error(ErrorKind::kConfig,
              fmt::format("{} already has an entry '{}'", role_section(role), pipeline),
              "Name the entry to create or change with --name.");
}

/// A paired schema sink goes beside its data sink, unless the pipeline names a schema sink itself.
void attach(Config& config, const std::string& pipeline, const ConnectRequest& request,
            const std::string& name) {
  const auto sink = entry_of(config, pipeline, kDataSink);
  if (request.spec.paired && sink && !entry_of(config, pipeline, kSchemaSink) &&
      config.require_connector(kDataSink, *sink).plugin == request.spec.plugin) {
    config.set_connector(kDataSink, *sink, request.spec.plugin, {}, name);
  } else {
    config.set_pipeline(pipeline, ConfigValue::map({{role_key(request.role), name}}));
  }
}

}  // namespace

void ConnectRequest::take(const FieldFlag& flag, const std::string& text) {
  ConfigValue* block = &fields;
  for (const std::string& key : std::span(flag.path).first(flag.path.size() - 1))
    block = &block->member(key);
  block->set(flag.path.back(), grown((*block)[flag.path.back()], flag, text));
}

std::string hyphenated(std::string key) {
  std::ranges::replace(key, '_', '-');
  return key;
}

std::string describe_kinds(ConnectorRole role) {
  std::string text = "KIND is one of these. Add --help after it to see its settings.";
  for (const ConnectorSpec& spec : connector_specs()) {
    if (plays(spec, role))
      text += fmt::format("\n  {:<15} {}", ascii_lower(spec.plugin), spec.help);
  }
  return text;
}

std::string connect_example(ConnectorRole role, const ConnectorSpec& spec) {
  std::string text = fmt::format("skipprd connect {} {} --pipeline shop",
                                 hyphenated(role_key(role)), ascii_lower(spec.plugin));
  for (const Option& option : spec.options) {
    if (!option.required || option.default_value) continue;
    text += fmt::format(" --{} {}", hyphenated(option.name), value_name(option));
  }
  return text;
}

ConnectorSpec find_kind(ConnectorRole role, std::string_view kind) {
  std::string wanted = ascii_lower(kind);
  std::erase_if(wanted, [](char c) { return c == '-' || c == '_'; });
  std::vector<std::string> kinds;
  for (ConnectorSpec& spec : connector_specs()) {
    if (!plays(spec, role)) continue;
    if (kinds.emplace_back(ascii_lower(spec.plugin)) == wanted) return std::move(spec);
  }
  throw Error(ErrorKind::kConfig,
              fmt::format("there is no {} '{}'", hyphenated(role_key(role)), kind),
              suggest(wanted, kinds));
}

std::vector<FieldFlag> field_flags(const ConnectorSpec& spec) {
  std::vector<FieldFlag> flags;
  collect_flags(block_options(spec), {}, flags);
  return flags;
}

void run_connect(Invocation& invocation, const ConnectRequest& request) {
  const fs::path file =
      Config::find_file(invocation.config_file, process_environment()).value_or("skippr.yml");
  std::error_code absent;
  Config config =
      fs::exists(file, absent) ? Config::load(file, connector_specs()) : Config(connector_specs());
  const std::string pipeline = choose_pipeline(invocation, config);
  const std::string name =
      request.name ? *request.name : default_name(config, pipeline, request.role);

  // Whoever types a relative path means it from where they stand.
  const fs::path here = fs::current_path();
  const fs::path folder = config.file().transform(&fs::path::parent_path).value_or(here);
  config.set_skippr(invocation.overrides);
  config.set_connector(request.role, name, request.spec.plugin,
                       relocated(block_options(request.spec), request.fields, here, folder),
                       request.schema_sink);
  attach(config, pipeline, request, name);
  config.save(file);
  invocation.console.print(fmt::format("Saved {}.{} for the pipeline {} in {}",
                                       role_section(request.role), name, pipeline,
                                       Place::in_file(file).file));
  if (request.spec.external) {
    invocation.console.print(
        fmt::format("{} is not built in. Run `skipprd doctor` to fetch it and check its fields.",
                    request.spec.plugin));
  }
}

}  // namespace skippr::cli

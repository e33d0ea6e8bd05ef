#include "config/config.h"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "config/conform.h"
#include "config/edit.h"
#include "config/resolve.h"
#include "config/sections.h"
#include "config/structure.h"
#include "config/text_file.h"
#include "config/yaml/document.h"
#include "config/yaml/rewrite.h"
#include "io/disk.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFileNames = {"skippr.yml", "skippr.yaml", "skipprd.yml", "skipprd.yaml"};

/// Absolute, and without links as far as it exists and can be read.
fs::path real_path(const fs::path& path) {
  std::error_code unreadable;
  const fs::path absolute = fs::absolute(path, unreadable);
  const fs::path real = fs::weakly_canonical(absolute, unreadable);
  return unreadable ? absolute : real;
}

/// A config that is a link keeps its own name and folder, not its target's.
fs::path locate(const fs::path& file) {
  std::error_code absent;
  if (!file.has_filename() || fs::is_directory(file, absent)) {
    Place{}.fail(fmt::format("'{}' is not a config file", file.native()),
                 "Name the file itself, such as skippr.yml.");
  }
  return real_path(file.has_parent_path() ? file.parent_path() : ".") / file.filename();
}

ConfigValue parse_config(const std::string& text, std::span<const ConnectorSpec> connectors,
                         const Place& place) {
  ConfigValue tree = yaml::Document(text, place).value();
  if (tree.is_null()) tree = ConfigValue::map();
  ConfigStructure(tree, connectors, place).validate();
  return tree;
}

void require_utf8(const ConfigValue& value, const Place& place) {
  if (escape_invalid_utf8(value.text) != value.text ||
      escape_invalid_utf8(value.key) != value.key) {
    place.fail("is not valid UTF-8", "Pass such a value through a ${NAME} reference.");
  }
  for (const ConfigValue& child : value.children) require_utf8(child, place.at(child));
}

/// References are stored with their section, however they were given.
void qualify_references(ConfigValue& fields) {
  for (const ConnectorRole role : kConnectorRoles) {
    const ConfigValue* reference = fields.find(role_key(role));
    if (reference == nullptr || reference->text.contains("${")) continue;
    fields.set(role_key(role), role_section(role) + "." + entry_name(role, reference->text));
  }
}

void overlay(ConfigValue& block, const ConfigValue& fields) {
  for (const ConfigValue& field : fields.children) {
    if (field.is_map()) {
      overlay(block.member(field.key), field);
    } else {
      block.set(field.key, field);
    }
  }
}

/// One pipeline, whose connectors find their keys in the environment too.
Config described_by(const Environment& environment, const std::string& source_plugin,
                    std::vector<ConnectorSpec> connectors) {
  Config config(std::move(connectors), environment);
  try {
    config.set_connector(ConnectorRole::kDataSource, "source", source_plugin, ConfigValue::map());
  } catch (const Error& error) {
    throw error.at("DATA_SOURCE_PLUGIN_NAME");
  }
  const std::string name = environment("PIPELINE_NAME").value_or("");
  config.set_pipeline(name.empty() ? "default" : name,
                      ConfigValue::map({{"data_source", "source"}}));
  return config;
}

}  // namespace

struct Config::State {
  std::vector<ConnectorSpec> connectors;
  Environment environment;
  fs::path folder;
  std::optional<fs::path> file;
  bool was_loaded = false;
  Place place;
  TextFile source;                        ///< The file as last read or written.
  std::vector<Edit> edits;                ///< Since then.
  ConfigValue tree = ConfigValue::map();  ///< `source` with `edits` applied.
  ConfigValue overrides;
  ConfigValue effective = tree;  ///< `tree` with `overrides` applied.

  ConfigStructure structure(const ConfigValue& of) const { return {of, connectors, place}; }

  Place place_of(const std::string& path) const { return {.file = place.file, .path = path}; }

  void set_tree(ConfigValue written) {
    tree = std::move(written);
    apply_overrides();
  }

  void apply_overrides() {
    effective = tree;
    overlay(effective.member("skippr"), overrides);
  }

  ResolvedPipeline resolve(std::string_view pipeline, std::span<const ConnectorRole> roles) const {
    return resolve_pipeline(structure(effective),
                            {.folder = folder, .environment = with_env_files(environment, folder)},
                            pipeline, roles);
  }

  void record(Edit edit) {
    if (edit.name.empty() && edit.section != "skippr")
      place_of(edit.section).fail("a name must not be empty");
    ConfigValue edited = tree;
    apply_edit(edited, edit, connectors);
    require_utf8(edited, place);
    structure(edited).validate();
    check_edit(structure(edited), edit);
    set_tree(std::move(edited));
    edits.push_back(std::move(edit));
  }
};

Config::Config(std::vector<ConnectorSpec> connectors, Environment environment)
    : state_(std::make_shared<State>(State{.connectors = std::move(connectors),
                                           .environment = std::move(environment),
                                           .folder = real_path(".")})) {}

Config::Config(const Config&) = default;
Config::Config(Config&&) noexcept = default;
Config& Config::operator=(Config&&) noexcept = default;
Config::~Config() = default;

Config::State& Config::detach() {
  const auto own = std::make_shared<State>(*state_);
  state_ = own;
  return *own;
}

Config Config::load(const fs::path& file, std::vector<ConnectorSpec> connectors,
                    Environment environment) {
  const fs::path located = locate(file);
  Config config(std::move(connectors), std::move(environment));
  State& state = config.detach();
  state.file = located;
  state.folder = located.parent_path();
  state.was_loaded = true;
  state.place = Place::in_file(located);
  const auto bytes = read_file(located);
  if (!bytes)
    state.place.fail("no such config file", "Check the path, or create it with `skipprd init`.");
  state.source = decode_text(*bytes, state.place);
  state.set_tree(parse_config(state.source.text, state.connectors, state.place));
  return config;
}

Config Config::discover(const std::optional<fs::path>& flag, std::vector<ConnectorSpec> connectors,
                        Environment environment) {
  const auto file = find_file(flag, environment);
  if (!file) {
    if (const auto plugin = environment("DATA_SOURCE_PLUGIN_NAME"); plugin && !plugin->empty()) {
      return described_by(environment, *plugin, std::move(connectors));
    }
    Place{}.fail(
        fmt::format("there is no skippr.yml in {} or a folder above it", real_path(".").native()),
        "Create one with `skipprd init PATH`, or name one with --config or SKIPPR_CONFIG_FILE.");
  }
  return load(*file, std::move(connectors), std::move(environment));
}

std::optional<fs::path> Config::find_file(const std::optional<fs::path>& flag,
                                          const Environment& environment, const fs::path& start) {
  if (flag) return flag;
  if (const auto named = environment("SKIPPR_CONFIG_FILE"); named && !named->empty()) return *named;
  for (fs::path folder = real_path(start);; folder = folder.parent_path()) {
    for (const char* name : kFileNames) {
      std::error_code absent;
      // A broken link counts, lest a parent's config run in its place.
      if (fs::exists(fs::symlink_status(folder / name, absent))) return folder / name;
    }
    if (folder == folder.parent_path()) return std::nullopt;
  }
}

const std::optional<fs::path>& Config::file() const { return state_->file; }

const ConfigValue& Config::written() const { return state_->tree; }

std::vector<std::string> Config::pipeline_names() const { return written()["pipelines"].keys(); }

void Config::require_pipeline(std::string_view name) const {
  state_->structure(written()).pipeline(name);
}

ConnectorSpec Config::require_connector(ConnectorRole role, std::string_view name) const {
  return *state_->structure(written()).entry(role, name, state_->place).spec;
}

void Config::override_skippr(const ConfigValue& fields) {
  ConfigValue overrides = state_->overrides;
  overlay(overrides, conform_block(skippr_options(), fields, {.path = "skippr"}));
  ConfigStructure(ConfigValue::map({{"skippr", overrides}}), {}, {}).validate();
  State& state = detach();
  state.overrides = std::move(overrides);
  state.apply_overrides();
}

ResolvedPipeline Config::resolve(std::string_view pipeline) const {
  return state_->resolve(pipeline, kConnectorRoles);
}

ResolvedPipeline Config::resolve(std::string_view pipeline,
                                 std::initializer_list<ConnectorRole> roles) const {
  return state_->resolve(pipeline, roles);
}

std::vector<UnsetReference> Config::unset_references(std::string_view pipeline) const {
  return find_unset_references(state_->structure(state_->effective),
                               with_env_files(state_->environment, state_->folder), pipeline);
}

void Config::set_skippr(const ConfigValue& fields) {
  Edit edit{.section = "skippr",
            .fields = conform_block(skippr_options(), fields, state_->place_of("skippr"))};
  detach().record(std::move(edit));
}

void Config::set_pipeline(std::string_view name, const ConfigValue& fields) {
  Edit edit{.section = "pipelines", .name = std::string(name)};
  edit.fields =
      conform_block(pipeline_options(), fields, state_->place_of("pipelines." + edit.name));
  qualify_references(edit.fields);
  detach().record(std::move(edit));
}

void Config::set_connector(ConnectorRole role, std::string_view name, std::string_view plugin,
                           const ConfigValue& fields,
                           const std::optional<std::string>& schema_sink) {
  Edit edit{
      .section = role_section(role), .name = std::string(name), .plugin = std::string(plugin)};
  const Place place = state_->place_of(edit.section + "." + edit.name);
  const ConfigStructure structure = state_->structure(written());
  const auto spec = structure.spec_for(role, plugin, fields);
  if (spec == nullptr) {
    place.fail(fmt::format("unknown plugin '{}'", plugin),
               suggest(plugin, structure.plugin_names(role)));
  }
  edit.fields = conform_block(block_options(*spec), fields, place.at({}, plugin));
  if (schema_sink) edit.beside.set("schema_sink", *schema_sink);
  qualify_references(edit.beside);
  detach().record(std::move(edit));
}

std::string Config::to_yaml() const {
  return yaml::rewrite(state_->source.text, written(), state_->place);
}

void Config::save() {
  const std::optional<fs::path> target = file();
  if (!target) Place{}.fail("this config has no file yet", "Pass a path to save().");
  save(*target);
}

void Config::save(const fs::path& target) {
  const fs::path located = locate(target);
  State& state = detach();
  const Place place = Place::in_file(located);
  const bool is_own =
      state.was_loaded && state.file && real_path(*state.file) == real_path(located);

  TextFile saved = state.source;
  ConfigValue tree = relocated(state.structure(state.tree), state.folder,
                               is_own ? state.folder : located.parent_path());
  update_file(located, [&](const std::optional<std::string>& current) {
    if (current) {
      const std::vector<Edit> edits = is_own ? state.edits : as_edits(state.structure(tree));
      saved = decode_text(*current, place);
      tree = parse_config(saved.text, state.connectors, place);
      for (const Edit& edit : edits) apply_edit(tree, edit, state.connectors);
    }
    saved.text = yaml::rewrite(saved.text, tree, place);
    tree = parse_config(saved.text, state.connectors, place);
    return encode_text(saved);
  });

  if (!state.file) state.file = located;
  // A new config that is saved in its own folder is from then on as if loaded from there.
  if (is_own || (state.file == located && state.folder == located.parent_path())) {
    state.was_loaded = true;
    state.place = place;
    state.source = std::move(saved);
    state.set_tree(std::move(tree));
    state.edits.clear();
  }
}

}  // namespace skippr

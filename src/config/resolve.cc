#include "config/resolve.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/version.h"
#include "config/reference.h"
#include "config/sections.h"
#include "config/sink_variables.h"

namespace skippr {
namespace {

using enum ConnectorRole;

void check_version(const Options& options) {
  if (!options.has("version") || options.text("version") == version()) return;
  options.reject("version",
                 fmt::format("pins {}, but this connector is built into Skippr {}",
                             options.as_written("version"), version()),
                 "Remove the pin, or install that release.");
}

class PipelineResolver {
 public:
  PipelineResolver(const ConfigStructure& structure, const Surroundings& surroundings,
                   const ConfigValue& block, const Options& pipeline)
      : structure_(structure), surroundings_(surroundings), block_(block), pipeline_(pipeline) {}

  std::optional<ResolvedConnector> connector(ConnectorRole role) const {
    if (role == kSchemaSink) return schema_sink();
    if (const auto entry = follow(role)) return resolve(role, *entry);
    if (role == kDataSource) {
      pipeline_.reject("data_source", "is required to run the pipeline",
                       "Add a source with `skipprd connect data-source`.");
    }
    return role == kDataSink ? sink_from_environment() : std::nullopt;
  }

 private:
  std::optional<Entry> follow(ConnectorRole role) const {
    return follow(role, pipeline_, block_, structure_.place_of("pipelines").at(block_));
  }

  /// The entry that `referrer`, which is `block` at `place`, names for `role`, if it names one.
  std::optional<Entry> follow(ConnectorRole role, const Options& referrer, const ConfigValue& block,
                              const Place& place) const {
    const std::string key = role_key(role);
    if (!referrer.has(key)) return std::nullopt;
    if (auto entry = structure_.find_entry(role, referrer.text(key))) return entry;
    structure_.fail_no_entry(role, referrer.as_written(key), place.at(block, key));
  }

  Options beside(ConnectorRole role, const Entry& entry) const {
    Options options =
        resolve_block(beside_options(role), beside_fields(entry), entry.place, surroundings_);
    if (!entry.spec->external) check_version(options);
    return options;
  }

  ResolvedConnector resolve(ConnectorRole role, const Entry& entry) const {
    const Options outer = beside(role, entry);
    if (entry.spec->external) return resolve_external(entry, outer);
    Options options = resolve_block(block_options(*entry.spec), entry.block(), entry.block_place(),
                                    surroundings_);
    check_version(options);
    return {.name = entry.whole->key, .spec = *entry.spec, .options = std::move(options)};
  }

  /// A `version` beside the block is moved into it.
  ResolvedConnector resolve_external(const Entry& entry, const Options& outer) const {
    ConfigValue block = entry.block();
    if (outer.has("version") && block["version"].is_null()) {
      block.member("version") = (*entry.whole)["version"];
    }
    const auto by_spec = [block, place = entry.block_place(),
                          surroundings = surroundings_](const ConnectorSpec& spec) {
      return resolve_block(block_options(spec), block, place, surroundings);
    };
    Options options = by_spec(*entry.spec);
    if (outer.has("version") && outer.text("version") != options.text("version")) {
      outer.reject("version", "differs from the version in the plugin's block",
                   "Remove one of them.");
    }
    return {.name = entry.whole->key,
            .spec = *entry.spec,
            .options = std::move(options),
            .options_as_declared = by_spec};
  }

  std::optional<ResolvedConnector> schema_sink() const {
    const auto sink = follow(kDataSink);
    auto entry = follow(kSchemaSink);
    if (!entry && sink) {
      entry = follow(kSchemaSink, beside(kDataSink, *sink), *sink->whole, sink->place);
    }
    if (!entry) return std::nullopt;

    ResolvedConnector resolved = resolve(kSchemaSink, *entry);
    if (!entry->spec->paired) return resolved;
    if (!sink || sink->spec->plugin != entry->spec->plugin) {
      entry->block_place().fail(
          fmt::format("serves only a pipeline whose data sink is {}", entry->spec->plugin),
          "Give the pipeline such a data sink, or remove its schema_sink.");
    }
    for (const ConfigValue& field : entry->block().children) {
      if (field.is_null() || field.key == "version" || field == sink->block()[field.key]) continue;
      entry->block_place().at(field).fail(
          fmt::format("differs from {}",
                      sink->block_place().at(sink->block(), field.key).describe()),
          "This schema sink is a copy of the data sink. Make the two equal, or remove the key "
          "here.");
    }
    resolved.options = resolve(kDataSink, *sink).options;
    return resolved;
  }

  std::optional<ResolvedConnector> sink_from_environment() const {
    const ConnectorSpec* spec = sink_from_variables(structure_, surroundings_.environment);
    if (spec == nullptr) return std::nullopt;
    const std::string& plugin = spec->plugin;
    return ResolvedConnector{
        .name = ascii_lower(plugin),
        .spec = *spec,
        .options = resolve_block(block_options(*spec), {}, {.path = plugin}, surroundings_)};
  }

  const ConfigStructure& structure_;
  const Surroundings& surroundings_;
  const ConfigValue& block_;
  const Options& pipeline_;
};

void collect_unset(const ConfigValue& value, const Place& place, const Environment& environment,
                   std::vector<UnsetReference>& unset) {
  expand_references(value.text, place, [&](const std::string& name) {
    if (!environment(name)) unset.push_back({.variable = name, .place = place.describe()});
    return std::string();
  });
  for (const ConfigValue& child : value.children) {
    collect_unset(child, value.is_map() ? place.at(child) : place, environment, unset);
  }
}

}  // namespace

Options ResolvedPipeline::options_for(std::string_view namespace_name, std::string_view key) const {
  for (const auto& [table, block] : options.object_map("namespaces")) {
    if (table == namespace_name && block.is_set(key)) return block;
  }
  return options;
}

ResolvedPipeline resolve_pipeline(const ConfigStructure& structure,
                                  const Surroundings& surroundings, std::string_view name,
                                  std::span<const ConnectorRole> roles) {
  const ConfigValue& block = structure.pipeline(name);
  ResolvedPipeline resolved{
      .name = block.key,
      .folder = surroundings.folder,
      .skippr = resolve_block(skippr_options(), structure.tree()["skippr"],
                              structure.place_of("skippr"), surroundings),
      .options = resolve_block(pipeline_options(), block, structure.place_of("pipelines").at(block),
                               surroundings)};
  for (const char* key : {"workspace", "tenant"}) {
    if (resolved.skippr.has(key) && !is_safe_name(resolved.skippr.text(key))) {
      const Place place = structure.place_of("skippr").at(structure.tree()["skippr"], key);
      place.fail(fmt::format("{} cannot be the name of a folder", resolved.skippr.as_written(key)),
                 kSafeNameHint);
    }
  }
  const PipelineResolver resolver(structure, surroundings, block, resolved.options);
  const auto if_asked = [&](ConnectorRole role) {
    return std::ranges::contains(roles, role) ? resolver.connector(role) : std::nullopt;
  };
  resolved.data_source = if_asked(kDataSource);
  resolved.data_sink = if_asked(kDataSink);
  resolved.schema_sink = if_asked(kSchemaSink);
  resolved.deadletter_sink = if_asked(kDeadletterSink);
  return resolved;
}

std::vector<UnsetReference> find_unset_references(const ConfigStructure& structure,
                                                  const Environment& environment,
                                                  std::string_view name) {
  const ConfigValue& pipeline = structure.pipeline(name);
  std::vector<UnsetReference> unset;
  collect_unset(structure.tree()["skippr"], structure.place_of("skippr"), environment, unset);
  collect_unset(pipeline, structure.place_of("pipelines").at(pipeline), environment, unset);

  const auto value_of = [&](const std::string& variable) {
    return environment(variable).value_or("");
  };
  ConfigValue references = pipeline;
  for (const ConnectorRole role : kConnectorRoles) {
    const auto entry = structure.find_entry(
        role, expand_references(references[role_key(role)].text, {}, value_of));
    if (!entry) continue;
    collect_unset(*entry->whole, entry->place, environment, unset);
    if (role == kDataSink && references["schema_sink"].is_null()) {
      references.set("schema_sink", (*entry->whole)["schema_sink"]);
    }
  }
  return unset;
}

}  // namespace skippr

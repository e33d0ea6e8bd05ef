#include "config/structure.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "config/conform.h"
#include "config/external.h"
#include "config/reference.h"
#include "config/sections.h"

namespace skippr {
namespace {

void validate_skippr(const ConfigValue& section, const Place& place) {
  const ConfigValue conformed = conform_block(skippr_options(), section, place);
  for (const char* key : {"workspace", "tenant"}) {
    const ConfigValue* name = conformed.find(key);
    if (name != nullptr && !has_reference(name->text, place) && !is_safe_name(name->text)) {
      place.at(*name).fail("cannot be the name of a folder", kSafeNameHint);
    }
  }
}

}  // namespace

void ConfigStructure::validate() const {
  require_map(*tree_, file_);
  for (const ConfigValue& section : tree_->children) {
    if (!std::ranges::contains(kRootKeys, section.key)) {
      fail_unknown("key", section, std::vector<std::string>(kRootKeys.begin(), kRootKeys.end()),
                   file_);
    }
  }
  validate_skippr(tree()["skippr"], place_of("skippr"));
  validate_pipelines();
  for (const ConnectorRole role : kConnectorRoles) {
    const std::string section = role_section(role);
    require_map(tree()[section], place_of(section));
    for (const ConfigValue& whole : tree()[section].children) validate_entry(role, whole);
  }
}

void ConfigStructure::validate_pipelines() const {
  require_map(tree()["pipelines"], place_of("pipelines"));
  std::map<std::string, std::string> by_lower_case;
  for (const ConfigValue& block : tree()["pipelines"].children) {
    const Place place = place_of("pipelines").at(block);
    if (!is_safe_name(block.key)) place.fail("cannot be the name of a folder", kSafeNameHint);
    const auto [other, is_new] = by_lower_case.emplace(ascii_lower(block.key), block.key);
    if (!is_new) {
      place.fail(fmt::format("differs from the pipeline '{}' only by case", other->second),
                 "Rename one: SQL and some file systems cannot tell them apart.");
    }
    conform_block(pipeline_options(), block, place);
  }
}

void ConfigStructure::validate_entry(ConnectorRole role, const ConfigValue& whole) const {
  const Entry found = read_entry(role, whole);
  if (whole.key.empty() || whole.key != entry_name(role, whole.key)) {
    found.place.fail("cannot be the name of an entry",
                     "Use a name such as 'main', without its section.");
  }
  const std::vector<Option> beside = beside_options(role);
  const std::vector<Option> inside = block_options(*found.spec);
  const ConfigValue others = beside_fields(found);
  for (const ConfigValue& member : others.children) {
    if (spec_for(role, member.key, member) != nullptr) {
      found.place.at(member).fail("is a second plugin in this entry",
                                  "Give it an entry of its own.");
    }
    if (find_option(inside, member.key) != nullptr && find_option(beside, member.key) == nullptr) {
      found.place.at(member).fail(
          fmt::format("stands beside {} but belongs in it", found.spec->plugin),
          "Indent it further.");
    }
  }
  conform_block(beside, others, found.place);
  conform_block(inside, found.block(), found.block_place());
}

Entry ConfigStructure::read_entry(ConnectorRole role, const ConfigValue& whole) const {
  const Place place = place_of(role_section(role)).at(whole);
  require_map(whole, place);
  for (const ConfigValue& member : whole.children) {
    if (auto spec = spec_for(role, member.key, member)) {
      return {.spec = std::move(spec), .whole = &whole, .place = place};
    }
  }
  const std::vector<std::string> names = plugin_names(role);
  const std::vector<Option> beside = beside_options(role);
  for (const ConfigValue& member : whole.children) {
    if (find_option(beside, member.key) == nullptr) fail_unknown("plugin", member, names, place);
  }
  place.fail("names no plugin", fmt::format("Put one below it: {}.", fmt::join(names, ", ")));
}

std::vector<std::string> ConfigStructure::plugin_names(ConnectorRole role) const {
  std::vector<std::string> names;
  for (const ConnectorSpec& spec : connectors_) {
    if (plays(spec, role)) names.push_back(spec.plugin);
  }
  return names;
}

const ConnectorSpec* ConfigStructure::find_plugin(ConnectorRole role,
                                                  std::string_view plugin) const {
  const auto found = std::ranges::find_if(connectors_, [&](const ConnectorSpec& spec) {
    return spec.plugin == plugin && plays(spec, role);
  });
  return found == connectors_.end() ? nullptr : &*found;
}

std::shared_ptr<const ConnectorSpec> ConfigStructure::spec_for(ConnectorRole role,
                                                               std::string_view plugin,
                                                               const ConfigValue& block) const {
  if (const ConnectorSpec* built_in = find_plugin(role, plugin)) {
    return {std::shared_ptr<void>(), built_in};  // Owns nothing.
  }
  const auto is_namesake = [&](const std::string& name) {
    return equals_ignoring_case(name, plugin);
  };
  const bool is_sink = role == ConnectorRole::kDataSink || role == ConnectorRole::kDeadletterSink;
  if (tree()["skippr"]["plugin_registry"].is_null() || !is_sink || !is_plugin_name(plugin) ||
      std::ranges::any_of(plugin_names(role), is_namesake)) {
    return nullptr;
  }
  return std::make_shared<ConnectorSpec>(provisional_spec(std::string(plugin), role, block));
}

const ConfigValue& ConfigStructure::pipeline(std::string_view name) const {
  const ConfigValue* found = tree()["pipelines"].find(name);
  if (found == nullptr) {
    place_of("pipelines")
        .fail(fmt::format("there is no pipeline '{}'", name),
              suggest(name, tree()["pipelines"].keys()));
  }
  return *found;
}

std::optional<Entry> ConfigStructure::find_entry(ConnectorRole role,
                                                 std::string_view reference) const {
  const ConfigValue* whole = tree()[role_section(role)].find(entry_name(role, reference));
  if (whole == nullptr) return std::nullopt;
  return read_entry(role, *whole);
}

Entry ConfigStructure::entry(ConnectorRole role, std::string_view reference,
                             const Place& referrer) const {
  if (auto found = find_entry(role, reference)) return *std::move(found);
  fail_no_entry(role, reference, referrer);
}

void ConfigStructure::fail_no_entry(ConnectorRole role, std::string_view reference,
                                    const Place& referrer) const {
  const std::string name = entry_name(role, reference);
  referrer.fail(fmt::format("{} has no entry '{}'", role_section(role), name),
                suggest(name.substr(name.find('.') + 1), tree()[role_section(role)].keys()));
}

std::string entry_name(ConnectorRole role, std::string_view reference) {
  const std::string prefix = role_section(role) + ".";
  return std::string(reference.substr(reference.starts_with(prefix) ? prefix.size() : 0));
}

std::vector<Option> block_options(const ConnectorSpec& spec) {
  std::vector<Option> options = spec.options;
  options.push_back(version_option());
  return options;
}

std::vector<Option> beside_options(ConnectorRole role) {
  std::vector<Option> options = {version_option()};
  if (role == ConnectorRole::kDataSink || role == ConnectorRole::kDeadletterSink) {
    options.push_back({.name = "schema_sink"});
  }
  return options;
}

ConfigValue beside_fields(const Entry& entry) {
  ConfigValue fields = *entry.whole;
  std::erase_if(fields.children,
                [&](const ConfigValue& member) { return member.key == entry.spec->plugin; });
  return fields;
}

bool is_safe_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  constexpr std::string_view kBadEnds = ". ";
  return !name.empty() && name.size() <= kLongest && !kBadEnds.contains(name.front()) &&
         !kBadEnds.contains(name.back()) && printable(name) == name &&
         name.find_first_of("/\\:*?\"<>|") == std::string_view::npos;
}

}  // namespace skippr

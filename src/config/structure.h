#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/connector_spec.h"
#include "config/place.h"
#include "config/value.h"

namespace skippr {

/// The root keys, in the order that a new file has them.
inline constexpr std::array<std::string_view, 6> kRootKeys = {
    "skippr", "pipelines", "data_sources", "data_sinks", "schema_sinks", "deadletter_sinks"};

/// A connector's entry: `<section>.<name>`, with its plugin's block and the keys beside that.
struct Entry {
  std::shared_ptr<const ConnectorSpec> spec;
  const ConfigValue* whole;
  Place place;

  const ConfigValue& block() const { return (*whole)[spec->plugin]; }
  Place block_place() const { return place.at(block()); }
};

/// Finds things in a config's tree, and checks its shape. The tree and the connectors must outlive
/// it and whatever it returns.
class ConfigStructure {
 public:
  ConfigStructure(const ConfigValue& tree, std::span<const ConnectorSpec> connectors, Place file)
      : tree_(&tree), connectors_(connectors), file_(std::move(file)) {}

  /// Throws at the first unknown key or plugin, mistyped value or unusable name. The other members
  /// expect a tree that has passed.
  void validate() const;

  const ConfigValue& tree() const { return *tree_; }
  Place place_of(std::string_view section) const { return file_.at(*tree_, section); }

  std::vector<std::string> plugin_names(ConnectorRole role) const;

  /// Null if no such plugin is built in.
  const ConnectorSpec* find_plugin(ConnectorRole role, std::string_view plugin) const;

  /// The same, or else a provisional spec for `block` if a plugin registry could have `plugin`.
  std::shared_ptr<const ConnectorSpec> spec_for(ConnectorRole role, std::string_view plugin,
                                                const ConfigValue& block) const;

  const ConfigValue& pipeline(std::string_view name) const;

  /// `reference` is an entry's name, with or without its section.
  std::optional<Entry> find_entry(ConnectorRole role, std::string_view reference) const;

  /// Throws at `referrer` if there is no such entry.
  Entry entry(ConnectorRole role, std::string_view reference, const Place& referrer) const;
  [[noreturn]] void fail_no_entry(ConnectorRole role, std::string_view reference,
                                  const Place& referrer) const;

 private:
  Entry read_entry(ConnectorRole role, const ConfigValue& whole) const;
  void validate_pipelines() const;
  void validate_entry(ConnectorRole role, const ConfigValue& whole) const;

  const ConfigValue* tree_;
  std::span<const ConnectorSpec> connectors_;
  Place file_;
};

/// `reference` without the role's section in front.
std::string entry_name(ConnectorRole role, std::string_view reference);

/// The keys of a plugin's block: those it declares, and `version`.
std::vector<Option> block_options(const ConnectorSpec& spec);

/// The keys that may stand beside a plugin's key.
std::vector<Option> beside_options(ConnectorRole role);

/// The members of an entry other than its plugin's block.
ConfigValue beside_fields(const Entry& entry);

/// Whether a pipeline, workspace or tenant can be called `name`, which becomes a folder's name.
bool is_safe_name(std::string_view name);
inline constexpr std::string_view kSafeNameHint =
    "Use 1 to 128 bytes, none of them / \\ : * ? \" < > | or a control character, and neither "
    "start nor end with a dot or a space.";

}  // namespace skippr

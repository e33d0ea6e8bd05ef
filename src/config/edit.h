#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "config/connector_spec.h"
#include "config/structure.h"
#include "config/value.h"

namespace skippr {

/// Fields to merge into one block. It says nothing of the block's other fields, so it can be
/// applied again to a file that has changed meanwhile.
struct Edit {
  std::string section;
  std::string name;    ///< The pipeline or entry; empty for the section itself.
  std::string plugin;  ///< For an entry.
  ConfigValue fields;
  ConfigValue beside;  ///< Fields beside the plugin's key.
};

/// The merge rule. Also copies each data sink that `edit` touches into its paired schema sink.
void apply_edit(ConfigValue& tree, const Edit& edit, std::span<const ConnectorSpec> connectors);

/// Throws if `edit`, just applied, has left a required field unset, named an entry that does not
/// exist or set a paired schema sink against its data sink.
void check_edit(const ConfigStructure& after, const Edit& edit);

/// The edits that merge all of a config into another.
std::vector<Edit> as_edits(const ConfigStructure& structure);

/// The tree with its relative paths, which start at `from`, rewritten to start at `to`. Both
/// folders are canonical.
ConfigValue relocated(const ConfigStructure& structure, const std::filesystem::path& from,
                      const std::filesystem::path& to);

/// The same for one block, whose keys are all among `options`.
ConfigValue relocated(std::span<const Option> options, ConfigValue block,
                      const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace skippr

#pragma once

// `skipprd connect`: one edit of the config, described by flags.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/invocation.h"

namespace skippr::cli {

/// The flag that sets one field of a connector.
struct FieldFlag {
  std::string name;               ///< "--object-store-type"
  std::vector<std::string> path;  ///< {"object_store", "type"}
  OptionType type = OptionType::kText;
  std::string value_name;  ///< For help: "PATH", "json|csv".
  std::string help;
};

struct ConnectRequest {
  ConnectorRole role = ConnectorRole::kDataSource;
  ConnectorSpec spec;
  std::optional<std::string> name;
  std::optional<std::string> schema_sink;
  ConfigValue fields = ConfigValue::map();

  /// Takes one use of a flag. Lists and maps grow; for other fields the last use counts.
  void take(const FieldFlag& flag, const std::string& text);
};

/// "data-source" for data_source.
std::string hyphenated(std::string key);

/// The role's connectors, one a line, for help.
std::string describe_kinds(ConnectorRole role);

/// The shortest command that adds this connector, with a placeholder for each required value.
std::string connect_example(ConnectorRole role, const ConnectorSpec& spec);

/// The connector that `kind` names, whatever its case and hyphens. Throws with the nearest name.
ConnectorSpec find_kind(ConnectorRole role, std::string_view kind);

std::vector<FieldFlag> field_flags(const ConnectorSpec& spec);

/// Merges the entry into the config file and points the pipeline at it, creating what is missing.
void run_connect(Invocation& invocation, const ConnectRequest& request);

}  // namespace skippr::cli

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "config/option.h"

namespace skippr {

/// The part that a connector plays in a pipeline.
enum class ConnectorRole : std::uint8_t { kDataSource, kDataSink, kSchemaSink, kDeadletterSink };

inline constexpr std::array kConnectorRoles = {ConnectorRole::kDataSource, ConnectorRole::kDataSink,
                                               ConnectorRole::kSchemaSink,
                                               ConnectorRole::kDeadletterSink};

/// The key by which a pipeline names its connector, such as "data_source".
std::string role_key(ConnectorRole role);

/// The root key that holds the role's entries, such as "data_sources".
std::string role_section(ConnectorRole role);

/// The one declaration of a connector. Each also takes `version`, which it does not declare.
struct ConnectorSpec {
  std::string plugin;  ///< As in skippr.yml: "SkipprLake".
  /// Never kDeadletterSink, unless it is `external`: see `takes_deadletters`.
  ConnectorRole role = ConnectorRole::kDataSource;
  std::string help;
  std::vector<Option> options;
  bool takes_deadletters = false;  ///< This data sink may also stand under `deadletter_sinks`.
  bool paired = false;             ///< Made by paired_schema_sink().
  bool external = false;           ///< Made by provisional_spec(), for a plugin not built in.
};

/// Whether `spec` may stand in the section of `role`.
bool plays(const ConnectorSpec& spec, ConnectorRole role);

/// The schema sink that is a copy of `data_sink`'s block and is kept equal to it.
ConnectorSpec paired_schema_sink(ConnectorSpec data_sink);

}  // namespace skippr

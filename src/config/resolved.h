#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "config/connector_spec.h"
#include "config/options.h"

namespace skippr {

struct ResolvedConnector {
  std::string name;  ///< The entry's name in its section.
  ConnectorSpec spec;
  Options options;
  /// Only if the spec is `external`: resolves the block again, by the plugin's own declaration.
  std::function<Options(const ConnectorSpec&)> options_as_declared;
};

/// All that one pipeline needs, as it was when resolved. It shares nothing with its Config.
struct ResolvedPipeline {
  std::string name;
  std::filesystem::path folder;  ///< Where relative paths start.
  Options skippr;                ///< See skippr_options().
  Options options;               ///< See pipeline_options().
  std::optional<ResolvedConnector> data_source;
  std::optional<ResolvedConnector> data_sink;
  std::optional<ResolvedConnector> schema_sink;  ///< A paired one has its data sink's options.
  std::optional<ResolvedConnector> deadletter_sink;

  /// The block that decides `key` for a namespace: `namespaces.<name>` if that sets it, or else the
  /// pipeline's.
  Options options_for(std::string_view namespace_name, std::string_view key) const;
};

/// A `${NAME}` that nothing defines.
struct UnsetReference {
  std::string variable;
  std::string place;  ///< "skippr.yml:12: data_sinks.db.Postgres.password"
};

}  // namespace skippr

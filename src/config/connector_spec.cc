#include "config/connector_spec.h"

#include <utility>

#include <fmt/format.h>

namespace skippr {

std::string role_key(ConnectorRole role) {
  switch (role) {
    case ConnectorRole::kDataSource: return "data_source";
    case ConnectorRole::kDataSink: return "data_sink";
    case ConnectorRole::kSchemaSink: return "schema_sink";
    case ConnectorRole::kDeadletterSink: return "deadletter_sink";
  }
  std::unreachable();
}

std::string role_section(ConnectorRole role) { return role_key(role) + "s"; }

bool plays(const ConnectorSpec& spec, ConnectorRole role) {
  return role == ConnectorRole::kDeadletterSink ? spec.takes_deadletters : spec.role == role;
}

ConnectorSpec paired_schema_sink(ConnectorSpec data_sink) {
  for (Option& option : data_sink.options) option.required = false;
  return {.plugin = data_sink.plugin,
          .role = ConnectorRole::kSchemaSink,
          .help = fmt::format(
              "The catalog of the {} data sink. Its settings must be the same as that sink's.",
              data_sink.plugin),
          .options = std::move(data_sink.options),
          .paired = true};
}

}  // namespace skippr

#pragma once

#include <vector>

#include "connector/connector.h"

namespace skippr {

/// The declarations of all built-in connectors, which is what a Config needs.
std::vector<ConnectorSpec> connector_specs();

/// The connector that `spec` declares.
Connector find_connector(const ConnectorSpec& spec);

}  // namespace skippr

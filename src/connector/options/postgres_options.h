// The connection keys that the Postgres source and the Postgres sink have in common.
#pragma once

#include <vector>

#include "config/connector_spec.h"
#include "config/options.h"
#include "net/postgres/endpoint.h"

namespace skippr::postgres {

/// Those keys, followed by `others`. A sink's are also read from POSTGRES_HOST and the like.
std::vector<Option> with_connection_options(ConnectorRole role, std::vector<Option> others);

/// The block's keys outrank `connection_string`, which outranks a sink's variables.
Endpoint endpoint_of(ConnectorRole role, const Options& options);

}  // namespace skippr::postgres

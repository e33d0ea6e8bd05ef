#pragma once

// How dbt reads the Iceberg sinks. Each is a Connector::dbt_profile.

#include "connector/connector.h"
#include "connector/dbt_profile.h"

namespace skippr {

/// For a lake whose tables are folders of `{warehouse}/{table_namespace}`.
DbtProfile local_lake_profile(const Options& options, const ConnectorContext& context);
/// The same, with an `object_store` and a `region`.
DbtProfile skippr_lake_profile(const Options& options, const ConnectorContext& context);
DbtProfile rest_lake_profile(const Options& options, const ConnectorContext& context);

}  // namespace skippr

#pragma once

// How dbt reads the Iceberg sinks. Each is a Connector::hand_over.

#include "connector/connector.h"
#include "connector/handover.h"

namespace skippr {

/// For a lake whose tables are folders of `{warehouse}/{table_namespace}`.
Handover hand_over_local_lake(const Options& options, const ConnectorContext& context);
/// The same, with an `object_store` and a `region`.
Handover hand_over_skippr_lake(const Options& options, const ConnectorContext& context);
Handover hand_over_rest_lake(const Options& options, const ConnectorContext& context);
Handover hand_over_glue_lake(const Options& options, const ConnectorContext& context);

}  // namespace skippr

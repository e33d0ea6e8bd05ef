#pragma once

#include "connector/connector.h"

namespace skippr {

/// `SkipprLake`: Iceberg tables with a SQLite or a DynamoDB catalog.
Connector skippr_lake_sink();

}  // namespace skippr

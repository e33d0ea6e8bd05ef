#pragma once

#include "connector/connector.h"

namespace skippr {

/// `SkipprLake`: Iceberg tables in a warehouse folder, with a catalog beside them.
Connector skippr_lake_sink();

}  // namespace skippr

#pragma once

#include "connector/connector.h"

namespace skippr {

/// `Duckdb`: local Iceberg tables whose catalog is their own folders.
Connector duckdb_lake_sink();

}  // namespace skippr

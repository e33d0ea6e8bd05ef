#pragma once

#include "connector/connector.h"

namespace skippr {

/// `Iceberg`: the tables of a REST catalog.
Connector rest_lake_sink();

}  // namespace skippr

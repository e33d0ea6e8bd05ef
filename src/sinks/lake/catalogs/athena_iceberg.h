#pragma once

#include "connector/connector.h"

namespace skippr {

/// `AthenaIceberg`: Iceberg tables with AWS Glue as their catalog.
Connector athena_iceberg_sink();

}  // namespace skippr

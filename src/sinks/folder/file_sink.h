#pragma once

#include "connector/connector.h"

namespace skippr {

/// `File`: Parquet or JSON Lines files in local folders, for rows or for deadletters.
Connector file_sink();

}  // namespace skippr

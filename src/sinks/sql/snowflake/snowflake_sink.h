#pragma once

#include "connector/connector.h"

namespace skippr {

/// `Snowflake`: a table for each namespace, or for deadletters, loaded through a stage.
Connector snowflake_sink();

}  // namespace skippr

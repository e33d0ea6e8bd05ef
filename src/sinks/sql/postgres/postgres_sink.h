#pragma once

#include "connector/connector.h"

namespace skippr {

/// `Postgres`: a table for each namespace, in one schema.
Connector postgres_sink();

}  // namespace skippr

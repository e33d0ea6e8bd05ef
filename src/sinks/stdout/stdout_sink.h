#pragma once

#include "connector/connector.h"

namespace skippr {

/// `Stdout`: a line of JSON for each row.
Connector stdout_sink();

}  // namespace skippr

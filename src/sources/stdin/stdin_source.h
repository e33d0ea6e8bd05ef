#pragma once

#include "connector/connector.h"

namespace skippr {

/// `Stdin`: whatever is piped in, as one file.
Connector stdin_source();

}  // namespace skippr

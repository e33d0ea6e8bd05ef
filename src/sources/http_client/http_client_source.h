#pragma once

#include "connector/connector.h"

namespace skippr {

Connector http_client_source();

}  // namespace skippr

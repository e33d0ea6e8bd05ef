#pragma once

#include "connector/connector.h"

namespace skippr {

Connector http_server_source();

}  // namespace skippr

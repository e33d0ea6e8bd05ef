#pragma once

#include "connector/connector.h"

namespace skippr {

/// `File`: a local file, a folder or a glob.
Connector file_source();

}  // namespace skippr

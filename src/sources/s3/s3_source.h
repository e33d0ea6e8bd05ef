#pragma once

#include "connector/connector.h"

namespace skippr {

/// `S3`: the objects below a prefix.
Connector s3_source();

}  // namespace skippr

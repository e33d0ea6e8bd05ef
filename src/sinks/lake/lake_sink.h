#pragma once

#include <memory>

#include "base/log.h"
#include "connector/sink.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// Delivers to Iceberg tables, whichever catalog and store hold them.
std::unique_ptr<Sink> make_lake_sink(Lake lake, Logger log);

}  // namespace skippr

#pragma once

#include <memory>

#include "connector/connector.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// A sink whose every commit names the context's pipeline as the table's owner, and that will not
/// so much as load a table which names another. A table with no owner is the first writer's.
std::unique_ptr<Sink> make_owning_sink(Lake lake, const ConnectorContext& context);

}  // namespace skippr

#pragma once

#include "config/environment.h"
#include "config/structure.h"

namespace skippr {

/// The sink that the environment gives to a pipeline with no `data_sink`, or null. Throws kConfig
/// if a variable describes a destination that would then get no rows.
const ConnectorSpec* sink_from_variables(const ConfigStructure& structure,
                                         const Environment& environment);

}  // namespace skippr

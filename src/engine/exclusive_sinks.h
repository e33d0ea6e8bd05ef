#pragma once

#include "config/config.h"

namespace skippr {

/// Throws kConfig if another pipeline of `config` has a data sink in a place that `pipeline`'s must
/// have to itself. Pipelines whose sinks cannot be resolved here are passed over.
void require_exclusive_sink(const Config& config, const ResolvedPipeline& pipeline);

}  // namespace skippr

#pragma once

#include <memory>

#include "config/resolved.h"
#include "connector/connector.h"

namespace skippr {

/// The sink of an entry whose plugin is not built in. It fetches and loads the plugin when it first
/// needs it, and only then checks the entry's options.
std::unique_ptr<Sink> make_external_sink(const ResolvedConnector& connector,
                                         const ResolvedPipeline& pipeline,
                                         const ConnectorContext& context);

}  // namespace skippr

#pragma once

// The things that a pipeline can be run to do. Each holds the pipeline's lease while it lasts.

#include <vector>

#include "engine/pipeline.h"
#include "engine/report.h"

namespace skippr {

class Workers;

/// Samples the source and returns every table's schema. It stores those of tables that have no rows
/// yet, and consumes nothing.
Discovery discover(const Pipeline& pipeline, const RunHooks& hooks);

/// Commits what is new in the source, and delivers all that the WAL holds for the sinks. Any
/// `workers` read and encode the files in its place.
SyncReport sync_once(const Pipeline& pipeline, const RunHooks& hooks, const Refresh& refresh,
                     Workers* workers = nullptr);

/// Decodes the kept deadletters under the present config. One that now loads is committed and never
/// offered again; the others stay for a later replay, and are counted as deadlettered.
SyncReport replay(const Pipeline& pipeline, const RunHooks& hooks);

}  // namespace skippr

#pragma once

// The commands that run pipelines. One pipeline's failure does not keep the others from running.
// Each returns whether all went well, and has printed whatever did not.

#include "cli/invocation.h"
#include "cli/reporter.h"

namespace skippr::cli {

bool run_discover(Invocation& invocation, OutputMode mode);
bool run_sync(Invocation& invocation, OutputMode mode, bool once, const Refresh& refresh);
bool run_replay(Invocation& invocation, OutputMode mode);

}  // namespace skippr::cli

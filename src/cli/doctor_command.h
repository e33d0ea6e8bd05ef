#pragma once

#include "cli/invocation.h"
#include "cli/reporter.h"

namespace skippr::cli {

/// Prints the checks of each chosen pipeline, and returns whether none failed.
bool run_doctor(Invocation& invocation, OutputMode mode);

}  // namespace skippr::cli

#pragma once

#include "cli/invocation.h"

namespace skippr::cli {

/// Prints the pipeline's stored schemas as one JSON object.
void show_metadata(Invocation& invocation);

}  // namespace skippr::cli

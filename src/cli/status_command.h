#pragma once

#include "cli/invocation.h"

namespace skippr::cli {

/// Returns whether every pipeline's state could be read, whatever became of its runs.
bool show_status(Invocation& invocation, bool as_json);

}  // namespace skippr::cli

#pragma once

#include <string>

#include "engine/inspect/verify.h"

namespace skippr {

/// What verify() finds, and how each table's values compare with its source. That takes no lease.
/// With `repair` it then reloads what differs, as a writer, and reports what is left.
Verification verify_source(const Config& config, const std::string& pipeline,
                           const Runtime& runtime, bool repair);

}  // namespace skippr

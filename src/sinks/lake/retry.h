#pragma once

#include <functional>
#include <stop_token>

#include "base/log.h"

namespace skippr {

/// Calls `attempt` again, a few times and after a pause, while it throws kConflict or
/// kOutcomeUnknown. Each attempt must load the table, decide from that alone whether its work is
/// still to do, and commit only on what it loaded.
void retry_on_conflict(const Logger& log, const std::stop_token& stop,
                       const std::function<void()>& attempt);

}  // namespace skippr

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>

#include "engine/pipeline.h"
#include "engine/report.h"

namespace skippr {

/// Makes the pipeline anew, with connectors that `stop` interrupts.
using PipelineMaker = std::function<std::unique_ptr<Pipeline>(const std::stop_token& stop)>;

/// Syncs until the hooks' stop is requested, then finishes the commit in hand, delivers for a few
/// seconds more, and returns the totals. It lets go of the pipeline while that is disabled.
///
/// Whatever may pass by itself goes to RunHooks::on_failure and is tried again. It throws for
/// whatever needs a person.
SyncReport sync_continuously(const PipelineMaker& make, const RunHooks& hooks);

/// How long a source rests after a listing, if that is longer than the default interval and the
/// config sets none. Listing then takes 2% of the time, but a change never waits longer than the
/// source had been quiet before it, or than a minute.
std::chrono::milliseconds listing_pause(std::chrono::nanoseconds listing_time,
                                        std::chrono::nanoseconds quiet_time);

}  // namespace skippr

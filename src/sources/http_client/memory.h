// How a scrape's Memory is kept among the pipeline's positions.
#pragma once

#include "sources/http_client/scrape.h"

namespace skippr::http_client {

/// What earlier scrapes have found out, as far as it holds under these settings.
Memory recall(const Intake& intake, const Settings& settings);

/// The positions for recall() to return `memory`. One that has nothing to say is empty.
Positions to_positions(const Memory& memory, const Settings& settings);

}  // namespace skippr::http_client

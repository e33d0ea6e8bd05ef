#pragma once

// dbt's files for the data sink of a pipeline, after which the profile and the source are named.
// Nothing here reaches the sink. Both throw kConfig where there is nothing to hand over.

#include <string>

#include "config/config.h"

namespace skippr {

std::string dbt_profiles(const Config& config, const std::string& pipeline);

/// Lists the tables that the pipeline has stored a schema for.
std::string dbt_sources(const Config& config, const std::string& pipeline);

}  // namespace skippr

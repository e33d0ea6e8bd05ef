#pragma once

#include <cstdint>

#include "cli/invocation.h"

namespace skippr::cli {

enum class DbtFiles : std::uint8_t { kBoth, kSources, kProfiles };

/// `skipprd dbt`. Both files are two documents of one YAML stream.
void show_dbt(Invocation& invocation, DbtFiles files);

}  // namespace skippr::cli

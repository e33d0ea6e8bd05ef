#pragma once

#include <string>

#include "connector/dbt_profile.h"

namespace skippr {

/// dbt-duckdb reads the tables' folders below `root`, a path or a URI with a slash at its end.
DbtProfile folder_profile(const std::string& root, bool as_json);

}  // namespace skippr

#pragma once

#include <string>

#include "connector/dbt_profile.h"

namespace skippr {

/// dbt-duckdb reads the tables' folders below `root`, a path or an `s3://` URI with a slash at its
/// end.
DbtProfile folder_profile(const std::string& root, bool as_json);

/// Gives tables and columns the names that they have in Glue.
DbtProfile with_glue_names(DbtProfile athena);

}  // namespace skippr

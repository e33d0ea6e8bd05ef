#pragma once

#include <string>

#include "connector/handover.h"

namespace skippr {

/// dbt-duckdb reads the tables' folders below `root`, a path or an `s3://` URI with a slash at its
/// end.
Handover hand_over_folders(const std::string& root, bool as_json);

/// Gives tables and columns the names that they have in Glue.
Handover with_glue_names(Handover athena);

}  // namespace skippr

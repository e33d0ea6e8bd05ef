#pragma once

#include <span>
#include <string_view>

#include "connector/landed_files.h"
#include "sql/database.h"

namespace skippr::sql {

inline bool is_remote(std::string_view uri) { return uri.starts_with("s3"); }

/// Lets `database`, which must have httpfs, read the files of these lakes on S3 with the
/// credentials of their stores. Those apply to no other folder, and SQL cannot list their secret
/// parts.
void grant_s3_access(Database& database, std::span<const LandedFiles* const> lakes);

}  // namespace skippr::sql

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "sinks/sql/database.h"

namespace skippr::snowflake {

/// Writes the rows of `copy` as Parquet files whose columns are c0, c1 and so on. Each is removed
/// once `put` has had it. Returns the number of rows written.
std::int64_t upload(const warehouse::Copy& copy,
                    const std::function<void(const std::filesystem::path&)>& put);

}  // namespace skippr::snowflake

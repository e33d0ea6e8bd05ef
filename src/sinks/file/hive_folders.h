#pragma once

#include <cstdint>
#include <filesystem>

#include "connector/row_layout.h"

namespace skippr {

/// `p_year=2031/p_month=03/p_day=04` for the day of a commit.
std::filesystem::path commit_folders(std::int64_t committed_at_ms);

/// `[p_<field>=<value>/]p_year=...` for the first of `rows`. The time is their event time if the
/// layout has one, and else the commit's. A key with no column gets its folder too, so that the
/// result never changes with the schema.
std::filesystem::path hive_folders(const arrow::RecordBatch& rows, const RowLayout& layout,
                                   std::int64_t committed_at_ms);

}  // namespace skippr

#pragma once

// SELECTs of Parquet files under a table's current schema, whichever they were written under.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "connector/landed_files.h"
#include "schema/schema.h"
#include "sql/filter.h"

namespace skippr::sql {

struct NumberedFile {
  std::string uri;
  std::int64_t number = 0;
};

/// A column that says where a row is: its file's number, followed by kRowBits of its row number.
/// No column of a table has such a name.
inline constexpr std::string_view kPlace = R"("$place")";
inline constexpr int kRowBits = 40;

/// Every row of files that have the schema's own field ids. `bucket` has those that are not local.
std::string scan_wal(const Schema& schema, std::span<const NumberedFile> files, ObjectStore* bucket,
                     bool with_place);

/// The rows that are not deleted, of the files in which `wanted` may find one.
std::string scan_lake(const Schema& schema, const LandedFiles& lake, const Filter& wanted);

}  // namespace skippr::sql

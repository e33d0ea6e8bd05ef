#include "sinks/folder/dbt.h"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace skippr {
namespace {

std::string glob_below(const std::string& folder, std::string_view extension) {
  std::string glob;
  for (const char c : folder) {
    glob += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  }
  return dbt::sql_string(fmt::format("{}/**/*.{}", glob, extension));
}

/// Left to guess, DuckDB would take some text for dates.
std::string json_columns(const Schema& schema) {
  std::vector<std::string> columns;
  for (const Field& field : schema.root.children) {
    if (!field.is_stored()) continue;
    const Kind kind = field.type.kind;
    const bool is_text = kind == Kind::kJson || kind == Kind::kBinary;
    columns.push_back(
        fmt::format("{}: '{}'", dbt::sql_string(field.name),
                    is_nested(kind) ? "JSON" : (is_text ? "VARCHAR" : sql_name(field.type))));
  }
  return fmt::format("{{{}}}", fmt::join(columns, ", "));
}

}  // namespace

// The folders' keys are not read as columns: they may change, or hide a column of the same name.
DbtProfile folder_profile(const std::string& root, bool as_json) {
  DbtProfile profile = dbt::through_duckdb();
  profile.scan = [root, as_json](const std::string& table, const Schema& schema) {
    if (as_json) {
      return fmt::format("read_ndjson({}, columns = {}, hive_partitioning = false)",
                         glob_below(root + table, "json"), json_columns(schema));
    }
    return fmt::format("read_parquet({}, union_by_name = true, hive_partitioning = false)",
                       glob_below(root + table, "parquet"));
  };
  return profile;
}

}  // namespace skippr

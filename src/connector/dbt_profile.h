#pragma once

// What a sink tells dbt of itself. dbt reads every value in its files as a Jinja template, so text
// gets into a DbtProfile only through the functions here.

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "config/options.h"
#include "config/value.h"
#include "rows/row_layout.h"
#include "schema/schema.h"

namespace skippr {

struct DbtProfile {
  /// An output of profiles.yml.
  ConfigValue output = ConfigValue::map();
  /// The keys of a source in sources.yml, other than `name` and `tables`.
  ConfigValue source = ConfigValue::map();

  /// What the sink calls a table or a column.
  std::function<std::string(const std::string&)> real_name = std::identity();
  /// Set if a column's name depends on the partition keys too. Those have no field ids.
  std::function<std::string(const std::string&, const RowLayout&)> column_name;

  /// Set if dbt-duckdb reads a table through a function, such as `read_parquet(...)`.
  std::function<std::string(const std::string& table, const Schema&)> scan;
};

namespace dbt {

/// A template that gives exactly `text`.
std::string literal(std::string_view text);

/// A template for a scalar option, with `env_var()` in place of each reference. Null if it is
/// unset.
ConfigValue setting(const Options& options, std::string_view key);

/// `text` as a string in SQL.
std::string sql_string(std::string_view text);

/// Models go to a local DuckDB file.
DbtProfile through_duckdb(std::initializer_list<const char*> extensions = {});

/// Lets DuckDB reach S3 at `endpoint`, or at AWS if that is empty. Without a `key_id` in `secret`,
/// which has the keys of DuckDB's CREATE SECRET, it uses the standard credential chain.
void add_s3_access(DbtProfile& duckdb, ConfigValue secret, std::string_view endpoint);

/// For a block with Athena's keys, whose tables are in the Glue `database`. Both are templates.
DbtProfile through_athena(const Options& options, const ConfigValue& database,
                          const ConfigValue& region);

}  // namespace dbt
}  // namespace skippr

#pragma once

// Learns which columns and rows a query can use before any file is opened. DuckDB optimises the
// query over stand-ins of which it knows only the types, so the plan holds for any rows, and each
// filter ends up right above the scans that it applies to.

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "schema/schema.h"
#include "sql/database.h"
#include "sql/filter.h"
#include "sql/views.h"

namespace skippr::sql {

/// Whether `sql` is one SELECT, whose plan shows all that it reads and costs nothing to make twice.
bool can_plan_ahead(Database& database, const std::string& sql);

/// In lower case.
using ColumnNames = std::set<std::string, std::less<>>;

/// Names among which are those of all columns that `sql` reads. None if it may read a column that
/// it does not name, as `*` does, or if it is not a query that can be planned ahead.
std::optional<ColumnNames> named_columns(Database& database, const std::string& sql);

/// `schema`, which is one of the two of `table`, less the columns that a query with `names` has no
/// use for.
Schema used_columns(const Schema& schema, const TableView& table, const ColumnNames& names);

/// Whether DuckDB finds no fault in `sql` short of running it.
bool can_bind(Database& database, const std::string& sql);

/// A SELECT with the columns of `schema`, which a plan shows to be the table at `index`.
std::string select_stand_in(const Schema& schema, std::size_t index);

/// What `sql` wants of each of the tables, whose views must be stand-ins, or none if that is
/// unknown. Begins the transaction in which `sql` must run, since the filters may hold its now().
std::vector<Filter> plan_filters(Database& database, const std::string& sql,
                                 std::span<const Schema* const> tables);

}  // namespace skippr::sql

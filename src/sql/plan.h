#pragma once

// Learns which rows a query can use before any file is opened. DuckDB optimises the query over
// stand-ins of which it knows only the types, so the plan holds for any rows, and each filter ends
// up right above the scans that it applies to.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "schema/schema.h"
#include "sql/database.h"
#include "sql/filter.h"

namespace skippr::sql {

/// Whether `sql` is one SELECT, whose plan shows all that it reads and costs nothing to make twice.
bool can_plan_ahead(Database& database, const std::string& sql);

/// A SELECT with the columns of `schema`, which a plan shows to be the table at `index`.
std::string select_stand_in(const Schema& schema, std::size_t index);

/// What `sql` wants of each of the tables, whose views must be stand-ins, or none if that is
/// unknown. Begins the transaction in which `sql` must run, since the filters may hold its now().
std::vector<Filter> plan_filters(Database& database, const std::string& sql,
                                 std::span<const Schema* const> tables);

}  // namespace skippr::sql

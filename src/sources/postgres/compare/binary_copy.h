// Reads COPY's binary format, in which no setting of the session changes a number or a time.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "connector/comparable_source.h"
#include "sources/postgres/compare/columns.h"

namespace skippr::postgres::source {

/// Runs `select`, which has one column that is never null, and shows the bytes of each value.
void copy_values(Connection& session, const std::string& select,
                 const std::function<void(std::string_view)>& visit);

/// Reads `columns` from the relation `from`, in batches. `is_late` is a condition on its rows.
void copy_rows(Connection& session, std::span<const SelectedColumn> columns,
               const std::string& from, const std::string& is_late, const TableScan::Visit& visit);

/// A batch of those columns with no rows.
Rows empty_batch(std::span<const SelectedColumn> columns);

}  // namespace skippr::postgres::source

#pragma once

#include <string>

#include "connector/audit.h"
#include "sinks/sql/control_table.h"

namespace skippr::warehouse {

/// Counts the rows of a table between two loads. Where the warehouse has locks, the next one waits.
Holdings audit_table(Database& database, ControlTable& control, const std::string& wal_table);

}  // namespace skippr::warehouse

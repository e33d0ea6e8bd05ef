#pragma once

#include "connector/table_export.h"
#include "sinks/sql/table.h"

namespace skippr::warehouse {

/// As TableExport::read, for the state that `table` was read in.
bool export_rows(Table& table, const ExportRequest& request);

}  // namespace skippr::warehouse

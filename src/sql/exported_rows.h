#pragma once

#include "connector/table_export.h"
#include "sql/nameless_file.h"
#include "sql/views.h"

namespace skippr::sql {

/// Writes the slice of a sink's table into the empty `file`, and makes that the lake of `view`,
/// whose WAL must be set. The columns that are not read are null there. False if the table has
/// moved on since `table` was opened.
bool add_exported_rows(TableView& view, const TableExport& table, const TableSlice& slice,
                       const NamelessFile& file);

}  // namespace skippr::sql

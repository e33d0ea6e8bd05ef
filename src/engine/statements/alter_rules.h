#pragma once

#include <string>

#include "decode/rules.h"
#include "schema/column_edit.h"
#include "wal/journal.h"

namespace skippr {

/// What `edit` makes of the table `name`, with values spelt as the config says. Throws kConfig if
/// the schema rules it out, or if the config or the table's key depends on the column as it is.
Alteration plan_under_rules(const std::string& name, const TableState& table, ColumnEdit edit,
                            const DecodeRules& rules);

}  // namespace skippr

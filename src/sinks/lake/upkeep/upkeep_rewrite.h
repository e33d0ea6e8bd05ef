#pragma once

#include "iceberg/table.h"
#include "rows/sort/workspace.h"
#include "sinks/lake/upkeep/upkeep_plan.h"
#include "sinks/lake/write/pending_files.h"

namespace skippr {

/// Writes the live rows of `group` beside its files, in the table's sort order or else as they
/// came, and makes `change` swap the new files for the old.
void rewrite(const iceberg::Table& table, const RewriteGroup& group, const Workspace& workspace,
             PendingFiles& pending, iceberg::Change& change);

}  // namespace skippr

#pragma once

#include "iceberg/metadata.h"
#include "sinks/lake/write/alignment.h"

namespace skippr {

/// align() for a commit that replaces all of a table's rows, and so owes nothing to their types.
/// `is_same_wal` says whether the ids in `known` are those of `wal`.
///
/// Columns that came from fields which `wal` lacks are dropped, and so is any other whose type
/// cannot join that of a new field with its name. A column that partitions, sorts or identifies
/// rows is joined with such a field where it can be, which keeps the table's history readable.
Alignment align_afresh(const Schema& wal, const iceberg::TableMetadata& table, FieldIds known,
                       bool is_same_wal);

}  // namespace skippr

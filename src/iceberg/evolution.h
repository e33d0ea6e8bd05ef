#pragma once

#include "iceberg/metadata.h"
#include "iceberg/schema.h"

namespace skippr::iceberg {

/// Makes `schema` the current one, under the id of an equal schema or else a new id. Throws
/// kConfig, changing nothing, if it is malformed or could not read the table's existing files.
/// Partition specs are left to plan_spec_moves().
void set_current_schema(TableMetadata& metadata, Schema schema);

}  // namespace skippr::iceberg

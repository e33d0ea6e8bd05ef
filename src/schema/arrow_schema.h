#pragma once

#include <memory>

#include <arrow/type_fwd.h>

#include "schema/schema.h"

namespace skippr {

/// The Arrow type for `type` with the given parts (none for a scalar).
std::shared_ptr<arrow::DataType> arrow_type(Type type, const arrow::FieldVector& children = {});

/// The stored fields, each with its id as `PARQUET:field_id`. Parquet cannot count rows without a
/// column, so a table with none gets a boolean placeholder whose id no field ever has.
std::shared_ptr<arrow::Schema> arrow_schema(const Schema& schema);

}  // namespace skippr

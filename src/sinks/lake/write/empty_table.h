#pragma once

#include "connector/sink.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// Creates the delivery's table with no rows, for a catalog that lays out its own tables, and
/// records the field ids that it chose. Fails as iceberg::Table::create() does.
iceberg::Table create_empty_table(const Lake& lake, const Delivery& delivery);

}  // namespace skippr

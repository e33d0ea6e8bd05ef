#pragma once

#include "connector/sink.h"
#include "sinks/sql/table.h"

namespace skippr::warehouse {

/// The delivery's schema, less any columns that the table has no room for. Rows get room in order,
/// and one whose values would need more than is left is added to `rejections`.
Schema fit_column_limit(const Table& table, const Delivery& delivery, const Batch& batch,
                        Rejections& rejections);

}  // namespace skippr::warehouse

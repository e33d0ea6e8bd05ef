#pragma once

#include <memory>

#include <arrow/type_fwd.h>

#include "schema/schema.h"

namespace skippr::warehouse {

/// The values of a nested `field` as text that strict JSON parsers accept. NaN and the infinities
/// are strings, as Postgres writes them, and a `json` member is a value, not its text.
std::shared_ptr<arrow::Array> json_column(const Field& field, const arrow::Array& values);

}  // namespace skippr::warehouse

#pragma once

#include <arrow/type_fwd.h>

#include "decode/formats/chunk.h"

namespace skippr {

/// Hands `sink` a specimen of the batch's columns, then every row. Each value gets the nearest of
/// our types that holds all values of its own. Throws kSource for a column that has no such type.
void parse_rows(const arrow::RecordBatch& batch, const Limits& limits, RecordSink& sink);

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <arrow/type_fwd.h>

#include "rows/row_layout.h"

namespace skippr {

/// Whether -0.0 comes before 0.0, or is the same key.
enum class Zeros : std::uint8_t { kApart, kEqual };

/// For each row, bytes that compare as its `keys` do: ascending, nulls first, NaN last. None is the
/// start of another, and the bytes for the first few keys are the start of those for all.
std::shared_ptr<arrow::LargeBinaryArray> encode_keys(const arrow::RecordBatch& batch,
                                                     std::span<const LayoutKey> keys,
                                                     Zeros zeros = Zeros::kApart);

/// The row numbers of encoded `keys` in sorted order. Equal rows keep theirs.
std::shared_ptr<arrow::Array> sort_order(const arrow::LargeBinaryArray& keys);

}  // namespace skippr

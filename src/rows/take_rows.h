#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/formats/chunk.h"

namespace skippr {

/// The rows of `column` at `places`.
std::shared_ptr<arrow::Array> take_rows(const std::shared_ptr<arrow::Array>& column,
                                        const std::vector<std::int64_t>& places);
Rows take_rows(const Rows& rows, const std::vector<std::int64_t>& places);

}  // namespace skippr

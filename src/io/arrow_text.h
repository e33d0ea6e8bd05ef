#pragma once

// Arrow values as text that reads back to the same value: shortest doubles, ISO 8601 times, every
// digit of a decimal, base64 for bytes.

#include <cstdint>
#include <string>

#include <arrow/type_fwd.h>

namespace skippr {

/// A value that is not null. A nested one is given as JSON.
std::string value_text(const arrow::Array& array, std::int64_t row);

/// Appends every row as a JSON object on a line of its own. NaN and the infinities are written as
/// those bare words, which Skippr, Python and DuckDB all read back.
void append_json_lines(std::string& out, const arrow::RecordBatch& batch);

}  // namespace skippr

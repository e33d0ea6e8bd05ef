#pragma once

#include <cstdint>

#include "decode/formats/csv/sample.h"

namespace skippr {

enum class FirstRow : std::uint8_t { kHeader, kData, kUnclear };

/// What the first of `rows` is, going by how it differs from the others. Words alone are a header,
/// unless each is also a value of its column.
FirstRow judge_first_row(SampleRows rows);

/// Whether the first of `rows` has a name over a column of values.
bool names_values(SampleRows rows);

/// Whether the first of `rows` gives the units of the others, or underlines the header.
bool gives_units(SampleRows rows);

/// Whether each row starts with a name that the header has no cell for, as R writes them.
bool has_row_names(const SampleRow& header, SampleRows rows, char delimiter);

}  // namespace skippr

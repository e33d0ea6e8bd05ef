#pragma once

#include <string>

#include "avro/binary.h"
#include "decode/formats/row_limits.h"

namespace skippr {

/// Reads one value as JSON text, for a type that no column can have. A union is the value of its
/// branch. What it writes is added to `scale`.
std::string read_as_json(avro::Reader& reader, const avro::Type& type, RowScale& scale);

}  // namespace skippr

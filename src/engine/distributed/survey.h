#pragma once

#include <cstdint>
#include <vector>

#include "engine/files/feed.h"
#include "engine/pipeline.h"

namespace skippr {

/// Reads what is new in `file` without decoding it, and marks out parts of about `part_bytes` that
/// begin and end between records. None if it can only be read from its start: if it is compressed,
/// Parquet or not UTF-8, or has a fault, which that reading will then report.
std::vector<FilePart> survey(const Pipeline& pipeline, const SourceFile& file,
                             const SourcePositions& positions, std::int64_t part_bytes);

}  // namespace skippr

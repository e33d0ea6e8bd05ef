#pragma once

#include "decode/decoder.h"
#include "engine/pipeline.h"

namespace skippr {

/// Throws kSource if no record that `decoded` has for some table has a part of the table's key, or
/// its version field, since those records would merge as if it were null. A single record may lack
/// one, and so may all if `may_be_absent` lists it. This is not for a replay, whose records come
/// one at a time and were judged with their file.
void require_merge_fields(const DecodedChunk& decoded, const SourceFile& file,
                          const Schemas& schemas, const Pipeline& pipeline);

}  // namespace skippr

#pragma once

#include "decode/decoder.h"
#include "engine/pipeline.h"

namespace skippr {

/// Throws kSource if a row of `decoded` lacks a part of its table's key, or if all of a table's
/// records lack the key or the version field, since they would merge as if it were null. They may
/// if `may_be_absent` lists it. `is_sequel` says that earlier runs have read the start of the file.
/// This is not for a replay, whose records were judged with their file.
void require_merge_fields(const DecodedChunk& decoded, const SourceFile& file,
                          const Schemas& schemas, const Pipeline& pipeline,
                          const DecodeRules& rules, bool is_sequel = false);

}  // namespace skippr

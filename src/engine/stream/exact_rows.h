#pragma once

#include "connector/intake.h"
#include "connector/source.h"
#include "decode/decoder.h"
#include "engine/pipeline.h"

namespace skippr {

/// Throws kSource if a record of a stream with this shape did not fit its table. Setting a change
/// aside would leave a stale row behind, and a sibling would leave a mirror's column short.
void require_exact_rows(const DecodedChunk& decoded, const SourceFile& file,
                        const StreamShape& shape, const Pipeline& pipeline,
                        const DecodeRules& rules);

}  // namespace skippr

#pragma once

#include "config/resolved.h"
#include "connector/file_rules.h"
#include "decode/rules.h"

namespace skippr {

constexpr bool replaces(WritePolicy policy) {
  return policy == WritePolicy::kReplacePartition || policy == WritePolicy::kReplaceTable;
}

/// What the pipeline's config says about decoding. Throws kConfig at the key that is at fault.
DecodeRules decode_rules(const ResolvedPipeline& pipeline, const FileRules& source);

}  // namespace skippr

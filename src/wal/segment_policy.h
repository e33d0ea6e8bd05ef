#pragma once

#include "wal/journal.h"

namespace skippr {

/// How a sink must apply `segment`, whose table has `schema`.
inline WritePolicy policy_of(const Segment& segment, const Schema& schema) {
  if (!segment.replaces) return merge_key(schema) ? WritePolicy::kMergeByKey : WritePolicy::kAppend;
  if (segment.replaces->is_whole_table()) return WritePolicy::kReplaceTable;
  return segment.replaces->partition.empty() ? WritePolicy::kAppend
                                             : WritePolicy::kReplacePartition;
}

}  // namespace skippr

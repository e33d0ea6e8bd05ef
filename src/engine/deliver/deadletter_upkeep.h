#pragma once

#include "engine/pipeline.h"
#include "wal/wal.h"

namespace skippr {

/// Deadletters stay in the WAL after delivery, for a replay. This joins their small segments, so
/// that the number of files follows their size and not the number of commits.
///
/// No group may be open, and no replay under way, since that marks rows by their file.
void join_kept_deadletters(const Pipeline& pipeline, Wal& wal);

}  // namespace skippr

#pragma once

#include <stop_token>

#include "engine/ingest/committer.h"
#include "engine/writing_run.h"
#include "wal/wal.h"

namespace skippr {

/// Offers `committer` each open deadletter in the WAL. Those that load, or that a later row has
/// superseded, are marked in the commit that adds the rows. Returns the tally of those that stay.
Tally replay_deadletters(WritingRun& run, Committer& committer);

}  // namespace skippr

#pragma once

#include <stop_token>

#include "engine/load/committer.h"
#include "wal/wal.h"

namespace skippr {

/// Offers `committer` each deadletter in the WAL that no replay has loaded. Those that load are
/// marked in the commit that adds their rows. Returns the tally of those that still fail.
Tally replay_deadletters(const Pipeline& pipeline, const Wal& wal, Committer& committer,
                         const std::stop_token& stop);

}  // namespace skippr

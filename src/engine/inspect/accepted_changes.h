// The changes to a pipeline's sinks that `verify --accept` has passed. They have a file of their
// own, since only the holder of the lease may write to the journal.
#pragma once

#include <span>
#include <vector>

#include "engine/inspect/verify.h"

namespace skippr {

/// Without their messages and hints.
std::vector<Discrepancy> read_accepted(const WalFolder& folder);

void write_accepted(const WalFolder& folder, std::span<const Discrepancy> changes);

}  // namespace skippr

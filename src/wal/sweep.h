#pragma once

#include <span>
#include <string>
#include <vector>

#include "wal/wal.h"

namespace skippr {

/// The files among the segments that `state` does not name, in order.
std::vector<std::string> unlisted_files(const WalFolder& folder, const WalState& state);

/// Removes as many as it can, several at a time.
void discard_all(SegmentStore& store, std::span<const std::string> files);

/// For a shared WAL, once in each JournalStore::grace(): removes the unlisted files that the last
/// sweep noted, and notes the others.
///
/// The note is a write to the journal, after the listing. So it fails for a writer that has been
/// replaced, and never names a file of a later one.
void sweep_if_due(Wal& wal);

}  // namespace skippr

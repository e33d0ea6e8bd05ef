#pragma once

#include <memory>

#include "wal/journal.h"
#include "wal/shared/swap_store.h"

namespace skippr {

class TimedLease;

/// The SQLite journal, kept in memory, with a ChangeLog in `store` as its durable copy. A reader
/// looks for news at each call.
///
/// Only one with a `lease`, which must outlive it, can write; its take_over() creates the journal
/// if there is none. A write that fails forfeits the lease, since it may yet take effect.
std::unique_ptr<Journal> open_shared_journal(std::shared_ptr<SwapStore> store,
                                             TimedLease* lease = nullptr);

}  // namespace skippr

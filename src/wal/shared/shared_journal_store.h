#pragma once

#include <chrono>
#include <memory>
#include <stop_token>

#include "base/log.h"
#include "wal/journal_store.h"
#include "wal/shared/swap_store.h"

namespace skippr {

struct SharingTerms {
  /// How long a silent writer keeps the lease.
  std::chrono::seconds lease{};
  /// See JournalStore::grace().
  std::chrono::seconds grace{};
};

/// Keeps everything in the store that `make_store` makes. After `stop`, calls throw kInterrupted.
std::shared_ptr<JournalStore> make_shared_journal_store(SwapStoreMaker make_store,
                                                        SharingTerms terms, Logger log,
                                                        std::stop_token stop);

}  // namespace skippr

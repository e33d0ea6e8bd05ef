#pragma once

#include <filesystem>
#include <memory>

#include "io/disk.h"
#include "wal/journal_store.h"

namespace skippr {

/// A SQLite file and a file lock in `folder`. `disk` must outlive it.
std::shared_ptr<JournalStore> make_local_journal_store(std::filesystem::path folder, Disk& disk);

}  // namespace skippr

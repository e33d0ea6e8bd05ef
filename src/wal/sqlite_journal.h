#pragma once

#include <filesystem>
#include <memory>

#include "io/disk.h"
#include "wal/journal.h"

namespace skippr {

/// Creates an empty journal with a new WAL id. The file appears whole or not at all.
void create_sqlite_journal(const std::filesystem::path& file, Disk& disk);

/// Throws kConfig if a later release wrote the journal.
std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file);

/// Reads every page of the journal, and throws kCorruptState if any is damaged.
void verify_sqlite_journal(const std::filesystem::path& file);

}  // namespace skippr

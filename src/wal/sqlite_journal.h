#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/disk.h"
#include "wal/journal.h"

namespace skippr {

namespace sqlite {
class Database;
}

/// Makes an empty database an empty journal, with a new WAL id.
void create_journal_in(sqlite::Database& database);

/// Errors call it `name`. Throws kConfig if a later release wrote it.
std::unique_ptr<Journal> open_journal_in(std::shared_ptr<sqlite::Database> database,
                                         std::string name);

// The same in a file, which appears whole or not at all.
void create_sqlite_journal(const std::filesystem::path& file, Disk& disk);
std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file);

/// Reads every page of the journal, and throws kCorruptState if any is damaged.
void verify_sqlite_journal(const std::filesystem::path& file);

}  // namespace skippr

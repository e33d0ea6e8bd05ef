#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/files/file_record.h"
#include "engine/inspect/compare/compared_table.h"
#include "engine/inspect/compare/digest_set.h"
#include "wal/journal.h"

namespace skippr {

/// One file's part in one table.
struct FileShare {
  std::string table;
  /// kNoFile stands for all the rows whose file cannot be told.
  std::int64_t file = kNoFile;
  std::string path;
  /// Its content has been decoded again, and is all that the table should have of it.
  bool is_read = false;
  /// The table also has rows of what the file held before, or rows that do not count under it.
  bool has_other_rows = false;
  /// The rows that the journal counts for it, and that it gives now.
  std::int64_t recorded = 0;
  std::int64_t decoded = 0;
  ComparedRows found;
};

/// What a table's write policy means for the rows of its files.
struct FileTableRules {
  WritePolicy policy = WritePolicy::kAppend;
  bool has_version = false;
  /// Each row has its file's id.
  bool records_files = false;
  /// All that the journal has given it and not taken out.
  std::int64_t rows = 0;
};

/// Counts a mismatch against `shares`, which RowDigest::origin indexes.
void count_mismatch(const KeyMismatch& mismatch, const FileTableRules& rules,
                    std::vector<FileShare>& shares);

/// Sums the shares of a table into it, less what its history explains, and names the files that
/// differ. The sink has `rejected` some of its rows.
void sum_shares(const std::vector<const FileShare*>& shares, const FileTableRules& rules,
                std::int64_t rejected, ComparedTable& table);

/// Adds to the table's list while that has room.
void name_file(ComparedTable& table, const std::string& path, FileFinding finding);

}  // namespace skippr

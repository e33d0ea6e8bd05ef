#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "iceberg/table.h"

namespace skippr::iceberg {

// Files that a table no longer refers to stay in place for a while, for the readers that began
// earlier. Notes in the table's folder say which they are, and since when.

struct TrashNote {
  std::string uri;
  /// No reader that began after this time needs its files.
  std::int64_t since_ms = 0;
};

/// Notes that the table has ceased to refer to `files`. The notes of one call share their time.
void put_in_trash(const Table& table, std::span<const std::string> files);

/// Oldest first.
std::vector<TrashNote> list_trash(const Table& table);

/// Deletes the files of `note`, at most a few hundred, and then the note. Safe to repeat.
void empty_trash(const Table& table, const TrashNote& note, const std::stop_token& stop);

}  // namespace skippr::iceberg

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connector/landed_files.h"
#include "schema/write_policy.h"
#include "sql/filter.h"

namespace skippr::sql {

/// A Parquet file with rows of one commit.
struct WalFile {
  std::string uri;
  std::int64_t commit = 0;
  std::optional<Replacement> replaces;
  /// As Segment::replayed. The rows that it marks are left out.
  std::string replayed;
};

/// A table at one moment: its rows in the lake, and the commits that have yet to be applied to
/// them.
struct TableView {
  std::string name;
  /// The columns that users see.
  Schema schema;
  /// With those that only the WAL has.
  Schema wal_schema;
  LandedFiles lake;
  /// In order. Only the first commit may replace the whole table, and then `lake` is empty.
  std::vector<WalFile> wal;
  /// Set if some of those are in a bucket.
  std::shared_ptr<ObjectStore> wal_bucket;
};

/// Whether it takes `column` to tell which rows the table's write policy leaves.
bool decides_rows(const TableView& table, const Field& column);

/// A SELECT of the table's rows as they will be once the WAL is delivered. It may lack rows that
/// `wanted` rejects, and the lake's files that hold no others are never opened.
std::string select_table(const TableView& table, const Filter& wanted);

}  // namespace skippr::sql

// The journal counts each table's rows by where they came from. So it can tell what a replacement
// takes out, and which rows the source could give again.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace skippr {

/// In place of a file's id, for rows that came from a source of records.
inline constexpr std::int64_t kNoFile = 0;
/// The same for rows whose file was not recorded, or has been forgotten.
inline constexpr std::int64_t kUnknownFile = -1;

/// Rows that have neither a file nor a partition are not listed.
struct RowOrigin {
  std::string table;
  std::int64_t file = kNoFile;
  /// Under replace_partition, a hash of the rows' partition.
  std::string partition;

  auto operator<=>(const RowOrigin&) const = default;
};

struct OriginRows {
  std::int64_t rows = 0;
  /// The column in which all of them have their file's id, or 0.
  int file_column = 0;
  /// The commit of the first.
  std::int64_t commit = 0;
};

using Provenance = std::map<RowOrigin, OriginRows>;

}  // namespace skippr

// Reads COPY's binary format, in which no setting of the session changes a number or a time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connector/comparable_source.h"
#include "sources/postgres/compare/columns.h"

namespace skippr::postgres::source {

/// Runs `select`, which has one column that is never null, and shows the bytes of each value.
void copy_values(Connection& session, const std::string& select,
                 const std::function<void(std::string_view)>& visit);

struct RowSelection {
  /// What follows FROM.
  std::string from;
  /// An SQL condition.
  std::string is_late = "false";
  /// The rows have a `ctid`, which is to be read.
  bool has_blocks = false;
};

/// Some neighbouring pages of a table, or of each of its partitions.
struct BlockRange {
  std::uint32_t first = UINT32_MAX;
  std::uint32_t last = 0;
};

/// Reads `columns` in batches, and returns where the rows of each batch lie.
std::vector<BlockRange> copy_rows(Connection& session, std::span<const SelectedColumn> columns,
                                  const RowSelection& rows, const TableScan::Visit& visit);

/// A batch of those columns with no rows.
Rows empty_batch(std::span<const SelectedColumn> columns);

}  // namespace skippr::postgres::source

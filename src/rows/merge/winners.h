#pragma once

#include <functional>
#include <span>
#include <vector>

#include "rows/merge/key_columns.h"
#include "rows/merge/merge_index.h"
#include "rows/merge/row_set.h"
#include "rows/sort/workspace.h"
#include "wal/wal_folder.h"

namespace skippr {

/// The segments of a batch, and how to tell their rows' keys.
struct KeyedSegments {
  const WalFolder& folder;
  std::span<const Segment> segments;
  KeyColumns columns;
  /// From the ids of `columns` to the WAL's.
  FieldMatch match;
  /// MergeKey::mutation
  int mutation = 0;

  /// Gets those columns of some rows, and where the first is. Returns whether to go on.
  using Visitor = std::function<bool(const arrow::RecordBatch& rows, BatchRow first)>;

  /// Reads in order. Returns whether it reached the end.
  bool read(const Visitor& visit, const std::stop_token& stop) const;
};

/// For each segment, the rows that must not reach the table: deletes, and rows that lose their key
/// to another.
///
/// Keys are taken in as many shares as it needs to hold one in a quarter of the memory limit. If
/// the table has rows, `challenge` gets each share, and must put them to MergeIndex::displaces().
std::vector<RowSet> find_losers(const KeyedSegments& batch, const Workspace& workspace,
                                const std::function<void(MergeIndex&)>& challenge = {});

}  // namespace skippr

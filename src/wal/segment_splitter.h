#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "wal/journal.h"

namespace skippr {

/// Keeps the rows of one table for a CommitGroup, unencoded, and in the end writes them as a sink
/// will want them: sorted, and in a segment for each partition.
class SegmentSplitter {
 public:
  virtual ~SegmentSplitter() = default;

  /// Whether rows with a later version of the table's schema may join those that it has.
  virtual bool can_take(const Schema& schema) const = 0;

  virtual void add(const arrow::RecordBatch& rows) = 0;

  /// About the memory that its rows take.
  virtual std::int64_t buffered_bytes() const = 0;

  /// Frees that memory.
  virtual void spill() = 0;

  /// Creates and finishes the file of each segment that it asks `next_segment` for. They all get
  /// the columns of the last rows. Returns them with their sizes and checksums.
  virtual std::vector<Segment> finish(const std::function<Segment()>& next_segment) = 0;
};

}  // namespace skippr

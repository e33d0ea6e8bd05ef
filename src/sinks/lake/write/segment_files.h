#pragma once

#include <span>
#include <vector>

#include "sinks/lake/write/alignment.h"
#include "sinks/lake/write/data_writer.h"
#include "wal/wal_folder.h"

namespace skippr {

/// What a DataWriter is made with.
struct FileShape {
  std::string folder;
  iceberg::Schema schema;
  RowLayout layout;
};

/// Neighbouring segments, and the rows of each to leave out.
struct SegmentRun {
  std::span<const Segment> segments;
  std::span<const RowSet> losers;
};

/// Whether a reader of a table with `columns` would take those of `segment` for what they are.
bool has_columns_of_table(const ParquetReader& segment, const arrow::Schema& columns,
                          const Alignment& alignment);

/// Adds the rows of `run`. With no layout, a whole segment that already has the table's ids and
/// types becomes a data file as it is, unless it is small and has neighbours to be joined with.
void add_segments(DataWriter& writer, const WalFolder& folder, const SegmentRun& run,
                  const Alignment& alignment);

/// Adds only such segments, and returns the runs between them.
std::vector<SegmentRun> adopt_segments(DataWriter& writer, const WalFolder& folder,
                                       const SegmentRun& run, const Alignment& alignment);

/// Adds the rows that `reader` finds in `segment`, to files that are named after it.
void encode_segment(DataWriter& writer, const Segment& segment, ParquetReader& reader,
                    const RowSet& losers, const FieldMatch& match);

}  // namespace skippr

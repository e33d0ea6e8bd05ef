#pragma once

#include <span>

#include "sinks/lake/alignment.h"
#include "sinks/lake/data_writer.h"
#include "wal/wal_folder.h"

namespace skippr {

/// Adds the rows of segments, less the `losers` of each. With no layout, a whole one that already
/// has the table's ids and types becomes a data file as it is, unless it is small and has
/// neighbours to be joined with.
void add_segments(DataWriter& writer, const WalFolder& folder, std::span<const Segment> segments,
                  std::span<const RowSet> losers, const Alignment& alignment);

}  // namespace skippr

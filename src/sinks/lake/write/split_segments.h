// Segments that their commit has split and sorted already. See rows/layout_mark.h.
#pragma once

#include "connector/sink.h"
#include "sinks/lake/write/segment_files.h"

namespace skippr {

/// Like add_segments(), for a `writer` with a layout, which was made with `shape` and `pending`.
///
/// A whole segment that follows the layout becomes a data file of its own: as it is if it has the
/// table's ids and types, and otherwise encoded again. The rows of the others go to `writer`.
void add_to_layout(DataWriter& writer, const FileShape& shape, PendingFiles& pending,
                   const SinkContext& context, const SegmentRun& run, const Alignment& alignment);

}  // namespace skippr

#include "connector/sink.h"

#include <fmt/format.h>

#include "base/stop.h"

namespace skippr {

std::int64_t resume_point(const std::optional<Marker>& marker, const WalState& wal,
                          const TableState& table, const std::string& where) {
  const std::int64_t commit = marker ? marker->commit : 0;
  if (marker && marker->wal_id != wal.id) {
    throw Error(
        ErrorKind::kCorruptState,
        fmt::format("{} was filled by another pipeline, or from a state folder that is gone",
                    where),
        "Delivering could double its rows. Restore this pipeline's state folder, drop that "
        "table, or point the sink somewhere else.");
  }
  if (commit > wal.last_commit) {
    throw Error(
        ErrorKind::kCorruptState,
        fmt::format("{} has commit {}, but the journal ends at {}", where, commit, wal.last_commit),
        "The state folder is older than the table. Restore a newer one, or drop both and "
        "load again.");
  }
  if (commit < table.reclaimed_through) {
    throw Error(
        ErrorKind::kCorruptState,
        fmt::format("{} lacks rows that were delivered and have left the WAL (it has commit "
                    "{} of {})",
                    where, commit, table.reclaimed_through),
        "If it was dropped, rolled back or moved, restore it or point the sink at it. To "
        "load the source again, drop the table and remove the pipeline's state folder.");
  }
  return commit;
}

std::span<const Segment> Delivery::verified_segments_after(std::int64_t commit) const {
  if (commit >= through) return {};
  const std::span segments(table.segments_after(commit).begin(),
                           table.segments_after(through).begin());
  for (const Segment& segment : segments) {
    throw_if_stopped(stop);
    folder.verify(segment);
  }
  return segments;
}

}  // namespace skippr

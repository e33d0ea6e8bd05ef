#include "wal/journal.h"

#include <algorithm>

#include <fmt/format.h>

namespace skippr {

std::span<const Segment> TableState::segments_after(std::int64_t commit) const {
  return {std::ranges::upper_bound(segments, commit, {}, &Segment::commit), segments.end()};
}

std::span<const Segment> TableState::live_segments_after(std::int64_t commit) const {
  for (const Segment& segment : segments_after(commit)) {
    if (segment.replaces && segment.replaces->is_whole_table()) commit = segment.commit - 1;
  }
  return segments_after(commit);
}

std::int64_t count_rows(std::span<const Segment> segments) {
  std::int64_t rows = 0;
  for (const Segment& segment : segments) rows += segment.rows;
  return rows;
}

void require_known_format(std::int64_t version, const std::string& name) {
  if (version <= kFormatVersion) return;
  throw Error(ErrorKind::kConfig,
              fmt::format("{} has format version {}, and this Skippr reads up to {}", name, version,
                          kFormatVersion),
              "Upgrade Skippr.");
}

Error superseded(const std::string& name) {
  return {ErrorKind::kConflict, fmt::format("another process has taken over {}", name),
          "Run one sync of a pipeline at a time. Nothing was lost."};
}

}  // namespace skippr

#include "engine/deliver/deadletter_upkeep.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include <arrow/record_batch.h>

#include "base/stop.h"
#include "engine/ingest/deadletters.h"
#include "io/projection.h"
#include "parquet/reader.h"
#include "parquet/writer.h"
#include "schema/arrow_schema.h"
#include "wal/deadletter_table.h"
#include "wal/segment_name.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// So many neighbours below this size are joined. Commits wait meanwhile, so it is small.
constexpr std::size_t kLeastParts = 16;
constexpr std::size_t kMostParts = 256;
constexpr std::int64_t kSmallBytes = 1 << 20;

/// Writes the segment that can take the place of `parts`. It has the commit and place of the last.
Segment write_joined(std::span<const Segment> parts, const Schema& schema, const Wal& wal,
                     const std::stop_token& stop) {
  Segment whole = parts.back();
  whole.file = successor_name(whole.file);
  whole.schema_version = schema.version;
  whole.replayed.clear();
  const auto columns = arrow_schema(schema);
  try {
    ParquetWriter writer(wal.folder().segments().create(whole.file), columns);
    for (const Segment& part : parts) {
      throw_if_stopped(stop);
      wal.folder().verify(part);
      ParquetReader reader = wal.folder().read(part);
      while (const auto rows = reader.next()) writer.write(*project(*rows, columns, {}));
      whole.replayed += marks_of(part);
    }
    const WrittenParquet written = writer.finish();
    whole.rows = written.rows;
    whole.bytes = written.bytes;
    whole.checksum = written.checksum;
    wal.folder().segments().sync();
  } catch (...) {
    wal.folder().segments().discard(whole.file);
    throw;
  }
  if (!whole.replayed.contains('1')) whole.replayed.clear();
  return whole;
}

}  // namespace

void join_kept_deadletters(const Pipeline& pipeline, Wal& wal) {
  const auto found = wal.state().tables.find(deadletter_table(pipeline.name));
  if (found == wal.state().tables.end()) return;
  const auto& [name, table] = *found;
  const auto can_join = [&](const Segment& earlier, const Segment& later) {
    return earlier.bytes < kSmallBytes && later.bytes < kSmallBytes &&
           later.commit <= table.delivered_through;
  };
  RewrittenSegments joined;
  const auto in_portions = [](auto run) { return run | std::views::chunk(kMostParts); };
  std::int64_t previous_commit = 0;
  for (const auto portion : table.segments | std::views::chunk_by(can_join) |
                                std::views::transform(in_portions) | std::views::join) {
    // A sink may go back to any commit that is still listed, so none may give a part to a later
    // one.
    const std::int64_t begun = std::exchange(previous_commit, portion.back().commit);
    const std::span parts(std::ranges::upper_bound(portion, begun, {}, &Segment::commit),
                          portion.end());
    if (parts.size() < kLeastParts) continue;
    try {
      const Segment whole = write_joined(parts, table.schema, wal, pipeline.runtime.stop);
      for (const Segment& part : parts) joined[part.file] = whole;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) break;
      pipeline.runtime.log.warn("cannot join the WAL's deadletters: {}", error.message());
    }
  }
  if (joined.empty()) return;
  wal.alter({.table = name, .before = table.schema, .after = table.schema}, joined);
}

}  // namespace skippr

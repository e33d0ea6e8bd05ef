#include "engine/statements/segment_rewriter.h"

#include <arrow/record_batch.h>

#include "base/stop.h"
#include "io/projection.h"
#include "parquet/reader.h"
#include "parquet/writer.h"
#include "rows/row_converter.h"
#include "schema/arrow_schema.h"
#include "wal/segment_name.h"
#include "wal/segment_store.h"

namespace skippr {
namespace {

/// Adds each new segment to `rewritten` before it creates the file.
void rewrite_segments(const Wal& wal, const Alteration& alteration, ThreadPool& pool,
                      const std::stop_token& stop, RewrittenSegments& rewritten) {
  const RowConverter converter(alteration);
  const auto columns = arrow_schema(alteration.after);
  for (const Segment& old : wal.state().tables.at(alteration.table).live_segments_after(0)) {
    wal.folder().verify(old);
    ParquetReader reader = wal.folder().read(old);
    if (old.rows == 0 || !converter.concerns(*reader.schema())) continue;

    // The name keeps its commit and its place, and so the rows keep their order.
    Segment& segment = rewritten[old.file] = old;
    segment.file = successor_name(old.file);
    segment.schema_version = alteration.after.version;
    ParquetWriter writer(wal.folder().segments().create(segment.file), columns, &pool);
    while (const auto rows = reader.next()) {
      throw_if_stopped(stop);
      writer.write(*project(*converter.convert(*rows), columns, {}));
    }
    const WrittenParquet written = writer.finish();
    segment.bytes = written.bytes;
    segment.checksum = written.checksum;
  }
  wal.folder().segments().sync();
}

}  // namespace

void alter_in_wal(Wal& wal, const Alteration& alteration, ThreadPool& pool,
                  const std::stop_token& stop) {
  RewrittenSegments rewritten;
  try {
    if (alteration.conversion) rewrite_segments(wal, alteration, pool, stop, rewritten);
  } catch (...) {
    for (const auto& [old, segment] : rewritten) wal.folder().segments().discard(segment.file);
    throw;
  }
  wal.alter(alteration, rewritten);
}

}  // namespace skippr

#include "sinks/lake/delivery.h"

#include "io/parquet_reader.h"
#include "sinks/lake/data_writer.h"
#include "sinks/lake/retry.h"
#include "sinks/lake/segment_files.h"
#include "sinks/lake/stamp.h"
#include "sinks/lake/table_files.h"

namespace skippr {
namespace {

iceberg::Table apply_batch(const Lake& lake, const std::optional<iceberg::Table>& table,
                           const Delivery& delivery, const Batch& batch, const Logger& log) {
  const Alignment alignment = table
                                  ? align(delivery.schema, table->schema(),
                                          table->metadata().last_column_id, read_field_ids(*table))
                                  : align(delivery.schema, {}, 0, {});
  iceberg::Change change;
  PendingFiles pending(*lake.store);
  DataWriter writer(
      pending, lake.data_folder(delivery.name, table), alignment.schema,
      plan_layout(delivery.layout, alignment, table ? &table->metadata() : nullptr, change),
      workspace_of(delivery));
  if (!alignment.replaced.empty()) {
    log.info("rewriting {} for a wider column", lake.describe(delivery.name));
    for (const iceberg::DataFile& file : readable_files(*table)) {
      ParquetReader reader(lake.store->open(file.path), file.path);
      require_field_ids(*reader.schema(), file.path);
      while (const auto rows = reader.next()) writer.add(*rows, {.source_ids = alignment.replaced});
      change.removed_files.push_back(file.path);
    }
  }
  add_segments(writer, delivery.folder, batch.segments, alignment);
  change.added_files = writer.finish();
  if (!table || alignment.schema != table->schema()) change.schema = alignment.schema;
  stamp_marker(change, batch.marker);
  stamp_field_ids(change, alignment.field_ids);
  return pending.commit(
      [&] { return table ? table->commit(change) : lake.create(delivery.name, change); });
}

}  // namespace

Workspace workspace_of(const Delivery& delivery) {
  return {delivery.pool, delivery.memory_limit, delivery.folder.root(), delivery.stop};
}

std::optional<iceberg::Table> deliver_to_lake(const Lake& lake, const Delivery& delivery,
                                              const Logger& log) {
  std::optional<iceberg::Table> table;
  for (bool is_done = false; !is_done;) {
    retry_on_conflict(log, delivery.stop, [&] {
      table = lake.load(delivery.name);
      const auto batch = delivery.next_batch(table ? read_marker(*table) : std::nullopt,
                                             lake.describe(delivery.name));
      if (batch) {
        table = apply_batch(lake, table, delivery, *batch, log);
      } else if (table) {
        // The last run may have ended between its commit and its hint.
        table->mend_version_hint();
      }
      is_done = !batch || batch->marker.commit >= delivery.through;
    });
  }
  return table;
}

}  // namespace skippr

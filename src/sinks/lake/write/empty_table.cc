#include "sinks/lake/write/empty_table.h"

#include "sinks/lake/load_state.h"
#include "sinks/lake/write/alignment.h"

namespace skippr {

iceberg::Table create_empty_table(const Lake& lake, const Delivery& delivery) {
  iceberg::Change creation;
  creation.schema = align(delivery.schema, {}, 0, {}).schema;
  const iceberg::Table table = lake.create(delivery.name, creation);
  // Unclaimed, the columns would pass for another engine's, and keep their types whatever became of
  // the source's before a delivery succeeds.
  iceberg::Change claim;
  record_field_ids(
      claim, align(delivery.schema, table.schema(), table.metadata().last_column_id, {}).field_ids);
  return table.commit(claim);
}

}  // namespace skippr

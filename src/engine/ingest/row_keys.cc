#include "engine/ingest/row_keys.h"

#include <algorithm>
#include <functional>

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/util/string.h>

#include "io/projection.h"
#include "rows/row_layout.h"
#include "rows/sort/sort_keys.h"
#include "schema/arrow_schema.h"
#include "schema/write_policy.h"

namespace skippr {
namespace {

void keep_merge_parts(Field& parent) {
  std::erase_if(parent.children, std::not_fn(has_merge_part));
  std::ranges::for_each(parent.children, keep_merge_parts);
}

}  // namespace

std::vector<RowKey> keys_of(std::span<const Rows> batches, Schema schema) {
  keep_merge_parts(schema.root);
  schema = next_version({}, schema);
  const auto columns = arrow_schema(schema);
  const MergeKey merge = merge_key(schema).value_or(MergeKey());
  const std::vector<KeyPart> parts = key_parts(schema.root);

  std::vector<RowKey> keys;
  for (const Rows& batch : batches) {
    const Rows rows = project(*batch, columns, {FieldMatch::By::kName});
    const std::size_t first = keys.size();
    keys.resize(first + rows->num_rows());
    const auto append = [&](const LayoutKey& part, std::string RowKey::* member) {
      const auto encoded = encode_keys(*rows, {&part, 1}, Zeros::kEqual);
      for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
        const std::string_view bytes = encoded->GetView(row);
        (keys[first + row].*member).append(bytes.size() > 1 ? arrow::HexEncode(bytes) : "") += '/';
      }
    };
    for (const KeyPart& part : parts) append({.field_id = part.field_id}, &RowKey::key);
    append({.field_id = merge.version}, &RowKey::version);
    const auto kinds =
        std::dynamic_pointer_cast<arrow::StringArray>(column_by_id(*rows, merge.mutation));
    for (std::int64_t row = 0; kinds && row < rows->num_rows(); ++row) {
      keys[first + row].deletes = (*kinds)[row] == change_column::kDelete;
    }
  }
  return keys;
}

}  // namespace skippr

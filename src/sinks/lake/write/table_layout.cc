#include "sinks/lake/write/table_layout.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <arrow/array/array_base.h>

#include "iceberg/partition_value.h"
#include "iceberg/partitioning.h"
#include "io/arrow_text.h"

namespace skippr {
namespace {

// "true" while the table's spec, or its sort order, comes from the config.
constexpr const char* kOwnSpecProperty = "skippr.partitioned";
constexpr const char* kOwnOrderProperty = "skippr.sorted";

std::vector<LayoutKey> in_table(const std::vector<LayoutKey>& keys, const Alignment& alignment) {
  std::vector<LayoutKey> mapped;
  for (LayoutKey key : keys) {
    const auto id = alignment.field_ids.find(key.field_id);
    if (id == alignment.field_ids.end()) continue;
    key.field_id = id->second;
    const bool is_date = alignment.schema.find(key.field_id)->type.id == iceberg::TypeId::kDate;
    if (is_date && key.unit == TimeUnit::kHour) key.unit = TimeUnit::kDay;
    const bool is_repeat = std::ranges::any_of(mapped, [&](const LayoutKey& earlier) {
      return earlier.field_id == key.field_id && earlier.unit == key.unit;
    });
    if (!is_repeat) mapped.push_back(std::move(key));
  }
  return mapped;
}

/// Whether the config decides what `property` stands for, as it does once more when its keys go.
bool claim(const char* property, bool has_keys, const iceberg::TableMetadata* table,
           iceberg::Change& change) {
  const bool had_keys = table != nullptr && table->properties.contains(property) &&
                        table->properties.at(property) == "true";
  if (has_keys != had_keys) change.properties[property] = has_keys ? "true" : "false";
  return has_keys || had_keys;
}

/// Whether the column of `field` leaves the table for good, rather than for a wider one.
bool is_dropped(const iceberg::TransformedField& field, const Alignment& alignment) {
  return alignment.schema.find(field.source_id) == nullptr &&
         !std::ranges::contains(alignment.replaced | std::views::values, field.source_id);
}

}  // namespace

RowLayout plan_layout(const RowLayout& wanted, const Alignment& alignment,
                      const iceberg::TableMetadata* table, iceberg::Change& change) {
  std::vector<iceberg::TransformedField> spec;
  if (table != nullptr) {
    const iceberg::Layout& current = table->partition_spec(table->default_spec_id);
    iceberg::partition_columns(current, table->current_schema());
    spec = current.fields;
    const auto has_gone = [&](const auto& field) { return is_dropped(field, alignment); };
    if (std::erase_if(spec, has_gone) > 0) change.partition_by = spec;
    if (std::ranges::any_of(table->default_sort_order().fields, has_gone)) change.sort_by.emplace();
  }
  const std::vector<LayoutKey> keys = in_table(wanted.partition, alignment);
  if (claim(kOwnSpecProperty, !keys.empty(), table, change)) {
    spec.clear();
    for (const LayoutKey& key : keys) {
      spec.push_back(
          {.source_id = key.field_id,
           .transform = std::string(key.unit ? name_of(*key.unit) : iceberg::kIdentity)});
    }
    change.partition_by = spec;
  }

  RowLayout layout;
  for (const iceberg::TransformedField& field : spec) {
    layout.partition.push_back({iceberg::partition_name(field, alignment.schema), field.source_id,
                                parse_time_unit(field.transform)});
  }
  layout.order = in_table(wanted.order, alignment);
  if (claim(kOwnOrderProperty, !layout.order.empty(), table, change)) {
    auto& ids = change.sort_by.emplace(layout.order.size());
    std::ranges::transform(layout.order, ids.begin(), &LayoutKey::field_id);
  }
  return layout;
}

TablePartition partition_of(const arrow::RecordBatch& rows, const RowLayout& layout) {
  TablePartition partition;
  for (const LayoutKey& key : layout.partition) {
    const auto column = column_by_id(rows, key.field_id);
    std::optional<std::string> text;
    if (column->IsNull(0)) {
      partition.values.emplace_back();
    } else if (key.unit) {
      const std::int32_t ordinal = time_ordinal(*column, 0, *key.unit);
      partition.values.emplace_back(std::int64_t{ordinal});
      text = format_ordinal(ordinal, *key.unit);
    } else {
      partition.values.push_back(iceberg::to_partition_value(*column, 0));
      text = value_text(*column, 0);
    }
    partition.folders += partition_folder(key.name, text) + '/';
  }
  return partition;
}

}  // namespace skippr

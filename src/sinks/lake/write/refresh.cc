#include "sinks/lake/write/refresh.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace skippr {
namespace {

void collect_ids(const Field& parent, std::set<int>& ids) {
  for (const Field& field : parent.children) {
    ids.insert(field.id);
    collect_ids(field, ids);
  }
}

std::set<int> structural_ids(const iceberg::TableMetadata& table) {
  std::set<int> ids(std::from_range, table.current_schema().identifier_field_ids);
  for (const auto& field : table.default_sort_order().fields) ids.insert(field.source_id);
  for (const iceberg::Layout& spec : table.partition_specs) {
    for (const auto& field : spec.fields) ids.insert(field.source_id);
  }
  return ids;
}

/// The members of a struct are judged one by one, but a list or a map stands or falls whole.
bool can_join(const iceberg::Field& column, const Field& field) {
  const iceberg::Type type = to_iceberg(field.type);
  if (!iceberg::can_promote(column.type, type) && !iceberg::can_promote(type, column.type)) {
    return false;
  }
  return field.type.kind == Kind::kStruct ||
         std::ranges::equal(column.children, field.children, can_join);
}

/// The stored members of one of the WAL's fields.
struct StoredMembers {
  explicit StoredMembers(const Field& parent) {
    for (const Field& field : parent.children) {
      if (!field.is_stored()) continue;
      by_id.emplace(field.id, &field);
      by_name.emplace(field.name, &field);
    }
  }

  std::unordered_map<int, const Field*> by_id;
  std::unordered_map<std::string_view, const Field*> by_name;
};

/// Takes out of a table's schema the columns that a replacement does away with.
struct Pruner {
  void prune(std::vector<iceberg::Field>& columns, const Field& parent) const {
    const StoredMembers members(parent);
    if (parent.type.kind == Kind::kStruct) {
      std::erase_if(columns, [&](const iceberg::Field& column) {
        return !stays(column, counterpart(column, members));
      });
    }
    for (iceberg::Field& column : columns) {
      if (const Field* field = counterpart(column, members)) prune(column.children, *field);
    }
  }

  const Field* counterpart(const iceberg::Field& column, const StoredMembers& members) const {
    const auto find = [](const auto& fields, const auto& key) {
      return fields.contains(key) ? fields.at(key) : nullptr;
    };
    const auto fed = feeders.find(column.id);
    return fed != feeders.end() ? find(members.by_id, fed->second)
                                : find(members.by_name, column.name);
  }

  bool stays(const iceberg::Field& column, const Field* field) const {
    if (feeders.contains(column.id)) return true;
    if (field == nullptr) return !abandoned.contains(column.id);
    return can_join(column, *field) && (!abandoned.contains(column.id) || is_structural(column));
  }

  bool is_structural(const iceberg::Field& column) const {
    return structural.contains(column.id) ||
           std::ranges::any_of(column.children,
                               [&](const iceberg::Field& child) { return is_structural(child); });
  }

  // All by the table's ids.
  std::set<int> structural;
  /// The WAL's field for each column that still has one.
  std::map<int, int> feeders;
  std::set<int> abandoned;
};

}  // namespace

Alignment align_afresh(const Schema& wal, const iceberg::TableMetadata& table, FieldIds known,
                       bool is_same_wal) {
  std::set<int> living;
  if (is_same_wal) collect_ids(wal.root, living);
  Pruner pruner{.structural = structural_ids(table)};
  for (const auto& [wal_id, table_id] : known) {
    if (living.contains(wal_id)) {
      pruner.feeders[table_id] = wal_id;
    } else {
      pruner.abandoned.insert(table_id);
    }
  }
  // A table that was made empty ahead of its first rows keeps the ids that its catalog chose.
  if (table.snapshots.empty()) pruner.structural.insert_range(pruner.abandoned);
  std::erase_if(known, [&](const auto& ids) { return !living.contains(ids.first); });

  iceberg::Schema schema = table.current_schema();
  pruner.prune(schema.fields, wal.root);
  Alignment alignment = align(wal, schema, table.last_column_id, known);
  std::erase_if(alignment.schema.identifier_field_ids,
                [&](std::int32_t id) { return alignment.schema.find(id) == nullptr; });
  return alignment;
}

}  // namespace skippr

#include "iceberg/catalogs/rest_updates.h"

#include <gtest/gtest.h>

#include "iceberg/json.h"

namespace skippr::iceberg {
namespace {

TableMetadata with_two_snapshots() {
  TableMetadata metadata{.uuid = "u", .location = "s3://b/t", .schemas = {Schema()}};
  metadata.add_snapshot({.id = 1, .sequence_number = 1});
  metadata.add_snapshot({.id = 2, .sequence_number = 2});
  metadata.refs["old"] = {.snapshot_id = 1, .type = "tag"};
  metadata.properties = {{"kept", "1"}, {"changed", "1"}, {"gone", "1"}};
  return metadata;
}

TEST(RestUpdates, RequiresAllOfTheBaseEvenIfNothingChanges) {
  const TableMetadata base = with_two_snapshots();
  EXPECT_EQ(commit_request(base, base), parse_json(R"({"updates": [], "requirements": [
      {"type": "assert-table-uuid", "uuid": "u"},
      {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": 2},
      {"type": "assert-ref-snapshot-id", "ref": "old", "snapshot-id": 1},
      {"type": "assert-last-assigned-field-id", "last-assigned-field-id": 0},
      {"type": "assert-current-schema-id", "current-schema-id": 0},
      {"type": "assert-last-assigned-partition-id", "last-assigned-partition-id": 999},
      {"type": "assert-default-spec-id", "default-spec-id": 0},
      {"type": "assert-default-sort-order-id", "default-sort-order-id": 0}]})"));
}

TEST(RestUpdates, AnEmptyTableMustStillBeEmpty) {
  const TableMetadata base{.schemas = {Schema()}};
  EXPECT_EQ(commit_request(base, base)["requirements"][1].dump(),
            R"({"ref":"main","snapshot-id":null,"type":"assert-ref-snapshot-id"})");
}

TEST(RestUpdates, AddsBeforeItRefersAndRemovesLast) {
  const TableMetadata base = with_two_snapshots();
  TableMetadata next = base;
  next.schemas = {Schema{.id = next.current_schema_id = 1}};
  next.partition_specs = {Layout{.id = next.default_spec_id = 1}};
  next.sort_orders.push_back({.id = next.default_sort_order_id = 1});
  next.snapshots.clear();
  next.refs.erase("old");
  next.add_snapshot({.id = 3, .sequence_number = 3});
  next.properties = {{"kept", "1"}, {"changed", "2"}, {"new", "2"}};
  EXPECT_EQ(commit_request(base, next)["updates"], parse_json(R"([
      {"action": "add-schema", "last-column-id": 0,
       "schema": {"type": "struct", "schema-id": 1, "fields": []}},
      {"action": "set-current-schema", "schema-id": 1},
      {"action": "add-spec", "spec": {"spec-id": 1, "fields": []}},
      {"action": "set-default-spec", "spec-id": 1},
      {"action": "add-sort-order", "sort-order": {"order-id": 1, "fields": []}},
      {"action": "set-default-sort-order", "sort-order-id": 1},
      {"action": "add-snapshot",
       "snapshot": {"snapshot-id": 3, "sequence-number": 3, "timestamp-ms": 0}},
      {"action": "set-snapshot-ref", "ref-name": "main", "snapshot-id": 3, "type": "branch"},
      {"action": "remove-snapshot-ref", "ref-name": "old"},
      {"action": "remove-snapshots", "snapshot-ids": [1]},
      {"action": "remove-snapshots", "snapshot-ids": [2]},
      {"action": "remove-partition-specs", "spec-ids": [0]},
      {"action": "remove-schemas", "schema-ids": [0]},
      {"action": "set-properties", "updates": {"changed": "2", "new": "2"}},
      {"action": "remove-properties", "removals": ["gone"]}])"));
}

}  // namespace
}  // namespace skippr::iceberg

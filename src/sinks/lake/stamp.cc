#include "sinks/lake/stamp.h"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "base/error.h"

namespace skippr {
namespace {

constexpr const char* kWalIdProperty = "skippr.wal-id";
constexpr const char* kCommitProperty = "skippr.commit";
constexpr const char* kFieldIdsProperty = "skippr.field-ids";
constexpr const char* kAlterationProperty = "skippr.alteration";

std::string property(const iceberg::Properties& properties, const char* key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : found->second;
}

std::optional<Marker> marker_in(const iceberg::Properties& properties) {
  const std::string wal_id = property(properties, kWalIdProperty);
  if (wal_id.empty()) return std::nullopt;
  const auto commit = iceberg::integer_property(properties, kCommitProperty);
  if (!commit) {
    throw Error(ErrorKind::kCorruptState,
                fmt::format("its property {} is damaged", kCommitProperty),
                "Restore it from the summary of the table's latest snapshot.");
  }
  return Marker{wal_id, *commit};
}

}  // namespace

std::optional<Marker> read_marker(const iceberg::Table& table) {
  const auto& snapshots = table.metadata().snapshots;
  const iceberg::Snapshot* snapshot = table.current_snapshot();
  for (std::size_t steps = 0; snapshot != nullptr && steps < snapshots.size(); ++steps) {
    if (auto marker = marker_in(snapshot->summary)) return marker;
    const auto parent = std::ranges::find(snapshots, snapshot->parent_id, &iceberg::Snapshot::id);
    snapshot = parent == snapshots.end() ? nullptr : &*parent;
  }
  return marker_in(table.properties());
}

FieldIds read_field_ids(const iceberg::Table& table) {
  return parse_field_ids(property(table.properties(), kFieldIdsProperty));
}

std::string read_alteration(const iceberg::Table& table) {
  return property(table.properties(), kAlterationProperty);
}

void stamp_marker(iceberg::Change& change, const Marker& marker) {
  for (iceberg::Properties* place : {&change.summary, &change.properties}) {
    (*place)[kWalIdProperty] = marker.wal_id;
    (*place)[kCommitProperty] = std::to_string(marker.commit);
  }
}

void stamp_field_ids(iceberg::Change& change, const FieldIds& ids) {
  change.properties[kFieldIdsProperty] = format_field_ids(ids);
}

void stamp_alteration(iceberg::Change& change, const std::string& id) {
  change.properties[kAlterationProperty] = id;
}

}  // namespace skippr

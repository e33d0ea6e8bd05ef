#include "iceberg/expiry.h"

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "iceberg/json.h"

namespace skippr::iceberg {
namespace {

constexpr std::int64_t kForever = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kDefaultSnapshotAgeMs = std::int64_t{5} * 24 * 3600 * 1000;
constexpr std::size_t kMostExpired = 200;
constexpr std::size_t kLoggedMetadataFiles = 20;

struct Retention {
  std::optional<std::int64_t> ref_age_ms;
  std::optional<std::int64_t> snapshot_age_ms;
  std::optional<std::int64_t> min_snapshots;

  bool is_young(const Snapshot& snapshot, std::int64_t now_ms) const {
    return now_ms - snapshot.timestamp_ms <= snapshot_age_ms.value_or(kDefaultSnapshotAgeMs);
  }
};

Retention table_retention(const Properties& properties) {
  return {count_setting(properties, "history.expire.max-ref-age-ms"),
          count_setting(properties, "history.expire.max-snapshot-age-ms"),
          count_setting(properties, "history.expire.min-snapshots-to-keep")};
}

Retention ref_retention(const SnapshotRef& ref, const Retention& table) {
  if (ref.other_keys.empty()) return table;
  JsonObject own(parse_json(ref.other_keys), "refs");
  const auto own_or = [&](const char* key, std::optional<std::int64_t> otherwise) {
    return own.take_optional<std::int64_t>(key).or_else([&] { return otherwise; });
  };
  return {own_or("max-ref-age-ms", table.ref_age_ms),
          own_or("max-snapshot-age-ms", table.snapshot_age_ms),
          own_or("min-snapshots-to-keep", table.min_snapshots)};
}

using SnapshotsById = std::map<std::int64_t, const Snapshot*>;

/// The snapshot `head` and its ancestors, newest first.
std::vector<const Snapshot*> lineage(const SnapshotsById& snapshots, std::int64_t head) {
  std::vector<const Snapshot*> line;
  for (auto found = snapshots.find(head);
       found != snapshots.end() && line.size() < snapshots.size();) {
    const std::optional<std::int64_t> parent = line.emplace_back(found->second)->parent_id;
    found = parent ? snapshots.find(*parent) : snapshots.end();
  }
  return line;
}

/// How many of the newest in a branch's `line` stay.
std::int64_t kept_length(const std::vector<const Snapshot*>& line, const Retention& retention,
                         std::int64_t max_snapshots, std::int64_t now_ms) {
  const auto first_old = std::ranges::find_if_not(
      line, [&](const Snapshot* snapshot) { return retention.is_young(*snapshot, now_ms); });
  std::int64_t length = first_old - line.begin();
  if (!retention.snapshot_age_ms) length = std::min(length, max_snapshots);
  return std::max({length, retention.min_snapshots.value_or(1), std::int64_t{1}});
}

}  // namespace

Expiry plan_expiry(const TableMetadata& metadata, std::int64_t max_snapshots, std::int64_t now_ms) {
  const Retention table = table_retention(metadata.properties);
  SnapshotsById by_id;
  for (const Snapshot& snapshot : metadata.snapshots) by_id[snapshot.id] = &snapshot;
  auto refs = metadata.refs;
  if (metadata.current_snapshot_id) refs["main"].snapshot_id = *metadata.current_snapshot_id;

  Expiry expiry;
  std::set<const Snapshot*> kept;
  std::set<const Snapshot*> on_a_branch;
  for (const auto& [name, ref] : refs) {
    const Retention retention = ref_retention(ref, table);
    const std::vector<const Snapshot*> line = lineage(by_id, ref.snapshot_id);
    if (line.empty()) continue;
    const bool is_main = name == "main";
    if (!is_main && now_ms - line.front()->timestamp_ms > retention.ref_age_ms.value_or(kForever)) {
      expiry.refs.insert(name);
    } else if (ref.type == "branch") {
      const auto length = kept_length(line, retention, is_main ? max_snapshots : kForever, now_ms);
      kept.insert(line.begin(), line.begin() + std::min(length, std::ssize(line)));
      on_a_branch.insert(line.begin(), line.end());
    } else {
      kept.insert(line.front());
    }
  }
  for (const Snapshot& snapshot : metadata.snapshots) {
    // One on no branch may be staged, and waiting to be published.
    const bool may_be_staged = !on_a_branch.contains(&snapshot) && table.is_young(snapshot, now_ms);
    if (kept.contains(&snapshot) || may_be_staged) continue;
    if (expiry.snapshots.size() < kMostExpired) expiry.snapshots.insert(snapshot.id);
  }
  if (!metadata.properties.contains("write.metadata.previous-versions-max")) {
    const std::size_t logged = metadata.metadata_log.size();
    expiry.log_entries = logged - std::min(logged, kLoggedMetadataFiles);
  }
  return expiry;
}

std::set<std::int32_t> unused_schemas(const TableMetadata& metadata) {
  std::set<std::int32_t> unused;
  for (const Schema& schema : metadata.schemas) unused.insert(schema.id);
  if (!unused.empty()) unused.erase(*unused.rbegin());
  unused.erase(metadata.current_schema_id);
  for (const Snapshot& snapshot : metadata.snapshots) {
    if (snapshot.schema_id) unused.erase(*snapshot.schema_id);
  }
  return unused;
}

void expire(TableMetadata& metadata, const Expiry& expiry) {
  for (const std::string& name : expiry.refs) metadata.refs.erase(name);
  metadata.remove_snapshots(expiry.snapshots);
  std::erase_if(metadata.schemas,
                [&](const Schema& schema) { return expiry.schemas.contains(schema.id); });
  auto& log = metadata.metadata_log;
  log.erase(log.begin(),
            log.begin() + static_cast<std::ptrdiff_t>(std::min(expiry.log_entries, log.size())));
}

}  // namespace skippr::iceberg

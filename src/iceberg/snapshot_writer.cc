#include "iceberg/snapshot_writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/random.h"
#include "iceberg/manifest_avro.h"
#include "iceberg/manifest_list_avro.h"
#include "iceberg/partitioning.h"
#include "iceberg/stored_file.h"

namespace skippr::iceberg {
namespace {

std::int64_t unused_snapshot_id(const TableMetadata& metadata) {
  while (true) {
    const auto id = static_cast<std::int64_t>(random_bits() >> 1);
    if (id != 0 && !std::ranges::contains(metadata.snapshots, id, &Snapshot::id)) return id;
  }
}

ManifestFile::Tally& tally_for(ManifestFile& manifest, EntryStatus status) {
  switch (status) {
    case EntryStatus::kAdded: return manifest.added;
    case EntryStatus::kExisting: return manifest.existing;
    case EntryStatus::kDeleted: return manifest.deleted;
  }
  std::unreachable();
}

}  // namespace

std::vector<ManifestEntry> read_manifest(ObjectStore& store, const ManifestFile& manifest) {
  return decode_stored(store, manifest.path, [&](std::string_view content) {
    return decode_manifest(content, manifest);
  });
}

bool has_delete_files(std::span<const ManifestFile> manifests) {
  return std::ranges::any_of(manifests, [](const ManifestFile& manifest) {
    return manifest.content == ManifestContent::kDeletes && manifest.live_files() > 0;
  });
}

SnapshotWriter::SnapshotWriter(ObjectStore& store, const TableMetadata& metadata,
                               std::vector<ManifestFile> manifests,
                               std::vector<std::string>& written)
    : store_(store),
      metadata_(metadata),
      manifests_(std::move(manifests)),
      written_(written),
      snapshot_{.id = unused_snapshot_id(metadata),
                .parent_id = metadata.current_snapshot_id,
                .sequence_number = metadata.last_sequence_number + 1,
                .timestamp_ms = metadata.last_updated_ms,
                .schema_id = metadata.current_schema_id} {
  // A manifest of deleted entries alone is of use only to the snapshot that deleted them.
  std::erase_if(manifests_, [](const ManifestFile& manifest) {
    return manifest.live_files() == 0 && manifest.deleted.files > 0;
  });
}

void SnapshotWriter::remove_files(std::span<const std::string> paths) {
  if (paths.empty()) return;
  if (has_delete_files(manifests_)) {
    throw Error(ErrorKind::kConfig, "cannot rewrite data files while the table has delete files",
                "Compact the table with the engine that wrote them, or load into a new table.");
  }
  const std::set<std::string_view> doomed(paths.begin(), paths.end());
  const auto is_doomed = [&](const ManifestEntry& entry) {
    return doomed.contains(entry.file.path);
  };
  std::set<std::string_view> missing = doomed;
  for (ManifestFile& manifest : manifests_) {
    std::vector<ManifestEntry> entries = read_manifest(store_, manifest);
    std::erase_if(entries, [](const ManifestEntry& entry) { return !entry.is_live(); });
    if (std::ranges::none_of(entries, is_doomed)) continue;
    for (ManifestEntry& entry : entries) {
      entry.status = EntryStatus::kExisting;
      if (!is_doomed(entry)) continue;
      entry.status = EntryStatus::kDeleted;
      entry.snapshot_id = snapshot_.id;
      removed_.add(entry.file);
      missing.erase(entry.file.path);
    }
    manifest = write_manifest(entries, manifest.spec_id);
  }
  if (!missing.empty()) {
    throw Error(ErrorKind::kConfig,
                fmt::format("cannot remove {}, which is not in the table", *missing.begin()));
  }
}

void SnapshotWriter::add_files(std::span<const DataFile> files, bool sorted) {
  if (files.empty()) return;
  std::set<std::string_view> paths;
  std::vector<ManifestEntry> entries;
  for (const DataFile& file : files) {
    if (!paths.insert(file.path).second) {
      throw Error(ErrorKind::kConfig, fmt::format("cannot add {} twice", file.path));
    }
    entries.push_back({.status = EntryStatus::kAdded, .snapshot_id = snapshot_.id, .file = file});
    if (sorted) entries.back().file.sort_order_id = metadata_.default_sort_order_id;
    added_.add(file);
  }
  manifests_.push_back(write_manifest(entries, metadata_.default_spec_id));
}

Snapshot SnapshotWriter::finish(const Properties& summary) {
  snapshot_.summary = summarize(manifests_, metadata_.current_snapshot(), added_, removed_);
  snapshot_.summary.insert(summary.begin(), summary.end());
  snapshot_.manifest_list = write_file(fmt::format("snap-{}-{}.avro", snapshot_.id, random_uuid()),
                                       encode_manifest_list(manifests_, snapshot_));
  return snapshot_;
}

ManifestFile SnapshotWriter::write_manifest(std::span<const ManifestEntry> entries,
                                            std::int32_t spec_id) {
  const Layout& spec = metadata_.partition_spec(spec_id);
  const Schema& schema = metadata_.current_schema();
  const std::string content = encode_manifest(entries, schema, spec);
  ManifestFile manifest{.path = write_file(random_uuid() + "-m0.avro", content),
                        .size_bytes = std::ssize(content),
                        .spec_id = spec_id,
                        .sequence_number = snapshot_.sequence_number,
                        .min_sequence_number = snapshot_.sequence_number,
                        .added_snapshot_id = snapshot_.id};
  manifest.partitions = summarize_partitions(entries, partition_columns(spec, schema));
  for (const ManifestEntry& entry : entries) {
    ManifestFile::Tally& tally = tally_for(manifest, entry.status);
    ++tally.files;
    tally.rows += entry.file.record_count;
    if (entry.is_live() && entry.sequence_number) {
      manifest.min_sequence_number = std::min(manifest.min_sequence_number, *entry.sequence_number);
    }
  }
  return manifest;
}

std::string SnapshotWriter::write_file(const std::string& name, std::string_view content) {
  const std::string& uri = written_.emplace_back(metadata_.metadata_uri(name));
  store_.put(uri, content);
  return uri;
}

}  // namespace skippr::iceberg

#pragma once

#include <span>
#include <string>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "iceberg/snapshot_summary.h"
#include "io/object_store.h"

namespace skippr::iceberg {

/// Reads the manifest that a row of a manifest list stands for.
std::vector<ManifestEntry> read_manifest(ObjectStore& store, const ManifestFile& manifest);

bool has_delete_files(std::span<const ManifestFile> manifests);

/// Writes the manifests and the manifest list of the snapshot that follows a table's current one.
/// Committing it is left to the caller.
class SnapshotWriter {
 public:
  /// `metadata` has the schema and the time of the new snapshot, and `manifests` are those of its
  /// parent. The URI of each file is added to `written` before the file is.
  SnapshotWriter(ObjectStore& store, const TableMetadata& metadata,
                 std::vector<ManifestFile> manifests, std::vector<std::string>& written);

  /// Rewrites the manifests that hold these paths, all of which must be live.
  void remove_files(std::span<const std::string> paths);

  /// With `sorted`, they are marked as being in the default sort order.
  void add_files(std::span<const DataFile> files, bool sorted);

  /// Writes the manifest list. The standard summary entries win over those in `summary`.
  Snapshot finish(const Properties& summary);

  const std::vector<ManifestFile>& manifests() const { return manifests_; }

 private:
  ManifestFile write_manifest(std::span<const ManifestEntry> entries, std::int32_t spec_id);
  std::string write_file(const std::string& name, std::string_view content);

  ObjectStore& store_;
  const TableMetadata& metadata_;
  std::vector<ManifestFile> manifests_;
  std::vector<std::string>& written_;
  Snapshot snapshot_;
  FileTotals added_;
  FileTotals removed_;
};

}  // namespace skippr::iceberg

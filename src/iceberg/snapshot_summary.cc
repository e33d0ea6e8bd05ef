#include "iceberg/snapshot_summary.h"

#include <string>

#include "base/version.h"

namespace skippr::iceberg {

Properties summarize(std::span<const ManifestFile> manifests, const Snapshot* parent,
                     const FileTotals& added, const FileTotals& removed) {
  Properties summary = {{"operation", "append"},
                        {"engine-name", "skippr"},
                        {"engine-version", std::string(version())}};
  if (added.files > 0) {
    summary["added-data-files"] = std::to_string(added.files);
    summary["added-records"] = std::to_string(added.records);
    summary["added-files-size"] = std::to_string(added.bytes);
  }
  if (removed.files > 0) {
    summary["operation"] = added.files > 0 ? "overwrite" : "delete";
    summary["deleted-data-files"] = std::to_string(removed.files);
    summary["deleted-records"] = std::to_string(removed.records);
    summary["removed-files-size"] = std::to_string(removed.bytes);
  }

  FileTotals data;
  FileTotals deletes;
  for (const ManifestFile& manifest : manifests) {
    FileTotals& totals = manifest.content == ManifestContent::kData ? data : deletes;
    totals.files += manifest.live_files();
    totals.records += manifest.added.rows + manifest.existing.rows;
  }
  summary["total-data-files"] = std::to_string(data.files);
  summary["total-records"] = std::to_string(data.records);
  summary["total-delete-files"] = std::to_string(deletes.files);

  const auto carry = [&](const char* key, std::int64_t growth) {
    const auto before = parent == nullptr ? 0 : integer_property(parent->summary, key);
    if (before && *before + growth >= 0) summary[key] = std::to_string(*before + growth);
  };
  carry("total-files-size", added.bytes - removed.bytes);
  carry("total-position-deletes", 0);
  carry("total-equality-deletes", 0);
  return summary;
}

}  // namespace skippr::iceberg

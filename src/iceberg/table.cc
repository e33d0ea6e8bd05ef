#include "iceberg/table.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "base/time.h"
#include "iceberg/evolution.h"
#include "iceberg/manifest_list_avro.h"
#include "iceberg/partitioning.h"
#include "iceberg/snapshot_writer.h"
#include "iceberg/stored_file.h"

namespace skippr::iceberg {
namespace {

/// The file beside a metadata file by which readers with no catalog find it.
struct VersionHint {
  explicit VersionHint(std::string_view metadata_location) {
    constexpr std::string_view kExtension = ".metadata.json";
    const std::size_t name_start = metadata_location.rfind('/') + 1;
    uri = fmt::format("{}version-hint.text", metadata_location.substr(0, name_start));
    text = metadata_location.substr(name_start);
    if (text.ends_with(kExtension)) text.resize(text.size() - kExtension.size());
  }

  std::string uri;
  std::string text;  ///< With no line end, which readers would take for part of the name.
};

void write_version_hint(ObjectStore& store, std::string_view metadata_location) {
  const VersionHint hint(metadata_location);
  store.put(hint.uri, hint.text);
}

std::vector<ManifestFile> read_manifest_list(ObjectStore& store, const TableVersion& version) {
  const Snapshot* snapshot = version.metadata.current_snapshot();
  if (snapshot == nullptr) return {};
  if (snapshot->manifest_list.empty()) {
    throw_damaged("{}: the current snapshot has no manifest list", version.metadata_location);
  }
  return decode_stored(store, snapshot->manifest_list, [&](std::string_view content) {
    return decode_manifest_list(content, *snapshot);
  });
}

/// `metadata` after all of `change` but its snapshot.
TableMetadata updated(TableMetadata metadata, const Change& change) {
  // Java refuses metadata whose logs go back in time, as they would after a writer with a fast
  // clock.
  metadata.last_updated_ms = std::max(now_millis(), metadata.last_updated_ms + 1);
  if (change.partition_by && metadata.schemas.empty()) metadata.partition_specs.clear();
  // The order goes first, because the schema cannot drop a column that it uses.
  if (change.sort_by) set_default_sort_order(metadata, *change.sort_by);
  if (change.schema) set_current_schema(metadata, *change.schema);
  if (metadata.schemas.empty()) throw Error(ErrorKind::kConfig, "a new table needs a schema");
  if (change.partition_by) set_default_spec(metadata, *change.partition_by);
  for (const auto& [key, value] : change.properties) metadata.properties[key] = value;
  return metadata;
}

bool makes_snapshot(const Change& change) {
  return !change.added_files.empty() || !change.removed_files.empty() || !change.summary.empty();
}

}  // namespace

Table::Table(Catalog& catalog, ObjectStore& store, TableName name, TableVersion version,
             std::vector<ManifestFile> manifests)
    : catalog_(&catalog),
      store_(&store),
      name_(std::move(name)),
      version_(std::move(version)),
      manifests_(std::move(manifests)) {}

std::optional<Table> Table::load(Catalog& catalog, ObjectStore& store, const TableName& name) {
  std::optional<TableVersion> version = catalog.load(name);
  if (!version) return std::nullopt;
  std::vector<ManifestFile> manifests = read_manifest_list(store, *version);
  return Table(catalog, store, name, *std::move(version), std::move(manifests));
}

Table Table::create(Catalog& catalog, ObjectStore& store, const TableName& name,
                    std::string location, const Change& change) {
  TableVersion blank{.metadata = {.uuid = random_uuid(), .location = std::move(location)}};
  return Table(catalog, store, name, std::move(blank), {}).commit(change);
}

bool Table::is_partitioned() const {
  return !metadata().partition_spec(metadata().default_spec_id).fields.empty();
}

bool Table::has_delete_files() const { return iceberg::has_delete_files(manifests_); }

std::vector<DataFile> Table::data_files() const {
  std::vector<DataFile> files;
  for (const ManifestFile& manifest : manifests_) {
    if (manifest.content != ManifestContent::kData) continue;
    for (ManifestEntry& entry : read_manifest(*store_, manifest)) {
      if (entry.is_live()) files.push_back(std::move(entry.file));
    }
  }
  return files;
}

Table Table::commit(const Change& change) const {
  Table next(*catalog_, *store_, name_, {}, manifests_);
  std::vector<std::string> written;
  try {
    TableMetadata metadata = updated(version_.metadata, change);
    if (makes_snapshot(change)) {
      SnapshotWriter writer(*store_, metadata, std::move(next.manifests_), written);
      writer.remove_files(change.removed_files);
      writer.add_files(change.added_files, change.sort_by && !change.sort_by->empty());
      metadata.add_snapshot(writer.finish(change.summary));
      next.manifests_ = writer.manifests();
    }
    const TableVersion* base = metadata_location().empty() ? nullptr : &version_;
    next.version_ = catalog_->commit(name_, base, std::move(metadata));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) {
      for (const std::string& uri : written) discard(*store_, uri);
    }
    throw error.at("table " + to_string(name_));
  }
  try {
    write_version_hint(*store_, next.metadata_location());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the commit stands without its hint
  }
  return next;
}

void Table::mend_version_hint() const {
  if (const VersionHint hint(metadata_location()); store_->get(hint.uri) == hint.text) return;
  // The hint may be ahead of this version, so ask the catalog.
  if (const auto current = catalog_->load(name_)) {
    write_version_hint(*store_, current->metadata_location);
  }
}

}  // namespace skippr::iceberg

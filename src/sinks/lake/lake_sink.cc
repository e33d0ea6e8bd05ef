#include "sinks/lake/lake_sink.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/random.h"
#include "base/stop.h"
#include "base/text.h"
#include "iceberg/table.h"
#include "sinks/lake/alignment.h"
#include "sinks/lake/data_writer.h"
#include "sinks/lake/table_layout.h"

namespace skippr {
namespace {

constexpr const char* kWalIdProperty = "skippr.wal-id";
constexpr const char* kCommitProperty = "skippr.commit";
constexpr const char* kFieldIdsProperty = "skippr.field-ids";

constexpr int kCommitAttempts = 6;

std::string property(const iceberg::Properties& properties, const char* key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : found->second;
}

std::optional<Marker> marker_in(const iceberg::Properties& properties) {
  Marker marker{property(properties, kWalIdProperty)};
  if (marker.wal_id.empty()) return std::nullopt;
  const std::string commit = property(properties, kCommitProperty);
  if (std::from_chars(commit.data(), commit.data() + commit.size(), marker.commit).ec !=
      std::errc()) {
    throw Error(ErrorKind::kCorruptState,
                fmt::format("its property {} is damaged", kCommitProperty),
                "Restore it from the summary of the table's latest snapshot.");
  }
  return marker;
}

/// The marker of the current snapshot's nearest ancestor that has one, which is the truth even
/// after a rollback. The table's property serves once those snapshots have expired.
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

/// Oldest first, as far as our own names tell.
std::vector<iceberg::DataFile> readable_files(const iceberg::Table& table) {
  auto files = table.data_files();
  const auto is_parquet = [](const iceberg::DataFile& file) { return file.format == "PARQUET"; };
  if (table.has_delete_files() || !std::ranges::all_of(files, is_parquet)) {
    throw Error(ErrorKind::kConfig,
                "another engine has added delete files or files other than Parquet, which this "
                "release cannot read",
                "Have that engine rewrite the table's data files.");
  }
  std::ranges::sort(files, {}, &iceberg::DataFile::path);
  return files;
}

class LakeSink final : public Sink {
 public:
  LakeSink(Lake lake, Logger log) : lake_(std::move(lake)), log_(std::move(log)) {}

  void deliver(const Delivery& delivery) override {
    for (int attempt = 1;; ++attempt) {
      try {
        try_to_deliver(delivery);
        return;
      } catch (const Error& error) {
        // Either way the next attempt reads the marker first, and commits only on what it read.
        const bool worth_another =
            error.kind() == ErrorKind::kConflict || error.kind() == ErrorKind::kOutcomeUnknown;
        if (!worth_another || attempt == kCommitAttempts) throw;
        log_.info("{}; trying again", error.message());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(random_bits() % (10 << attempt)));
      throw_if_stopped(delivery.stop);
    }
  }

  std::optional<Landed> landed(const std::string& name) override {
    Landed landed{.where = describe(name)};
    const auto table = load(name);
    if (!table) return landed;
    try {
      landed.marker = read_marker(*table);
      if (!landed.marker) return landed;
      landed.field_ids = parse_field_ids(property(table->properties(), kFieldIdsProperty));
      for (auto& file : readable_files(*table)) landed.files.push_back(local_path(file.path));
    } catch (const Error& error) {
      throw error.at(landed.where);
    }
    return landed;
  }

  std::optional<Landed> probe(const std::string& name) override {
    const auto table = load(name);
    lake_.store->probe((table ? table->location() : lake_.location + '/' + name) + "/data");
    return Landed{describe(name), table ? read_marker(*table) : std::nullopt};
  }

  bool rewrites_to_widen() const override { return true; }

  std::vector<std::filesystem::path> local_paths() const override { return lake_.local_paths; }

 private:
  std::string describe(const std::string& name) const {
    return fmt::format("the Iceberg table {}.{}", lake_.space, name);
  }

  std::optional<iceberg::Table> load(const std::string& name) const {
    return iceberg::Table::load(*lake_.catalog, *lake_.store, {lake_.space, name});
  }

  void try_to_deliver(const Delivery& delivery) {
    const auto table = load(delivery.name);
    const auto batch =
        delivery.next_batch(table ? read_marker(*table) : std::nullopt, describe(delivery.name));
    if (!batch) {
      // The last run may have ended between its commit and its hint.
      if (table) table->mend_version_hint();
      return;
    }
    const Alignment alignment =
        table ? align(delivery.schema, table->schema(), table->metadata().last_column_id,
                      parse_field_ids(property(table->properties(), kFieldIdsProperty)))
              : align(delivery.schema, {}, 0, {});
    const std::string location = table ? table->location() : lake_.location + '/' + delivery.name;

    iceberg::Change change;
    const RowLayout layout =
        plan_layout(delivery.layout, alignment, table ? &table->metadata() : nullptr, change);
    DataWriter writer(*lake_.store, location + "/data", alignment, layout, delivery);
    if (!alignment.replaced.empty()) {
      log_.info("rewriting {} for a wider column", describe(delivery.name));
      for (const iceberg::DataFile& file : readable_files(*table)) {
        writer.rewrite(file);
        change.removed_files.push_back(file.path);
      }
    }
    writer.add(batch->segments);
    change.added_files = writer.finish();
    if (!table || alignment.schema != table->schema()) change.schema = alignment.schema;
    change.summary = {{kWalIdProperty, delivery.wal.id},
                      {kCommitProperty, std::to_string(batch->marker.commit)}};
    change.properties.insert(change.summary.begin(), change.summary.end());
    change.properties[kFieldIdsProperty] = format_field_ids(alignment.field_ids);

    writer.keep();
    try {
      if (table) {
        table->commit(change);
      } else {
        iceberg::Table::create(*lake_.catalog, *lake_.store, {lake_.space, delivery.name}, location,
                               change);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown) writer.disown();
      throw;
    }
  }

  Lake lake_;
  Logger log_;
};

}  // namespace

std::unique_ptr<Sink> make_lake_sink(Lake lake, Logger log) {
  return std::make_unique<LakeSink>(std::move(lake), std::move(log));
}

}  // namespace skippr

#include "sinks/folder/folder_sink.h"

#include <optional>
#include <utility>
#include <vector>

#include "sinks/folder/audit.h"
#include "sinks/folder/folder_marker.h"
#include "sinks/folder/folder_swap.h"
#include "sinks/folder/naming_plan.h"
#include "sinks/folder/remote_encoding.h"
#include "sinks/folder/segment_copier.h"

namespace skippr {
namespace {

/// All that is to be delivered. Only its first commit can replace, since the WAL owes nothing from
/// before a replacement.
std::optional<Batch> whole_batch(const Delivery& delivery) {
  std::optional<Batch> batch = delivery.batch_after(delivery.after);
  if (!batch) return batch;
  if (batch->key) {
    throw Error(ErrorKind::kConfig, "these rows merge by a key, which files in a folder cannot do",
                "Deliver them to an Iceberg, Postgres or Snowflake sink, or load the source again "
                "with `sync --full-refresh`.");
  }
  if (const auto appended = delivery.batch_after(batch->marker.commit)) {
    batch->segments = {batch->segments.data(), batch->segments.size() + appended->segments.size()};
    batch->marker = appended->marker;
  }
  return batch;
}

class FolderSink final : public Sink {
 public:
  FolderSink(Folders folders, const ConnectorContext& context)
      : folders_(std::move(folders)),
        markers_(*folders_.store, context, folders_.allow_missing_files) {}

  void deliver(const Delivery& delivery) override {
    const std::string location = location_of(delivery.name);
    const std::optional<Batch> batch = whole_batch(delivery);
    const bool replaces = batch && batch->policy == WritePolicy::kReplaceTable;
    FolderMarker marker = replaces ? markers_.check_replacement(location, delivery)
                                   : markers_.check(location, delivery);
    if (!batch) return;
    marker.reached = batch->marker;
    std::optional<FolderSwap> swap;
    if (replaces) {
      swap.emplace(*folders_.store, folders_.disk, location, markers_.uri_in(location),
                   batch->segments);
      // So none of the files that it has found is a later writer's.
      delivery.context.fence();
      marker.replaced_at = batch->segments.front().commit;
    }

    const bool is_retry = !delivery.plan.empty();
    const NamingPlan plan = is_retry ? parse_naming_plan(delivery.plan)
                                     : NamingPlan{folders_.as_json, delivery.context.layout};
    // This comes first, so that a layout which the catalog refuses is never planned.
    std::optional<GlueTable> table;
    if (folders_.catalog) {
      table = folders_.catalog->prepare(delivery.name, location, delivery.schema,
                                        hive_keys(plan.layout), batch->policy);
    }
    if (!is_retry) delivery.record_plan(to_text(plan));
    markers_.write(location, marker);

    const std::set<HivePartition> partitions =
        copy(delivery, batch->segments,
             {location, plan, table ? table->schema : delivery.schema, swap && swap->stages()});
    if (table) folders_.catalog->add_partitions(*table, partitions);
    if (swap) conclude(*swap, location, delivery);
  }

  std::optional<Landed> probe(const std::string& table) override {
    folders_.store->probe(location_of(table));
    if (folders_.catalog) folders_.catalog->probe(table, location_of(table));
    return std::nullopt;
  }

  void check_lineage(const std::string& table, const WalFolder& state) override {
    markers_.check_lineage(location_of(table), table, state);
  }

  std::optional<Holdings> audit(const Audit& request) override {
    const std::string location = location_of(request.table);
    Holdings holdings = audit_folder(*folders_.store, location, request);
    if (const auto marker = markers_.read(location)) holdings.replaced_at = marker->replaced_at;
    return holdings;
  }

  SinkTraits traits() const override {
    return {.policies = {WritePolicy::kAppend, WritePolicy::kReplaceTable},
            .freezes_types = folders_.catalog != nullptr};
  }

  std::vector<std::filesystem::path> local_paths() const override { return folders_.local_paths; }
  std::vector<std::string> remote_folders() const override { return folders_.remote_folders; }
  std::vector<Check> further_checks() const override { return folders_.further_checks; }

 private:
  std::string location_of(const std::string& table) const { return folders_.root + '/' + table; }

  /// A writer that was paused may have put its files beside those of a later replacement.
  void conclude(FolderSwap& swap, const std::string& location, const Delivery& delivery) const {
    if (const auto marker = markers_.read(location);
        marker && marker->replaced_at > delivery.through) {
      swap.withdraw();
    }
    delivery.context.fence();
    swap.finish(folders_.uploads);
  }

  std::set<HivePartition> copy(const Delivery& delivery, std::span<const Segment> segments,
                               const CopyTarget& target) const {
    ObjectStore& store = *folders_.store;
    SegmentCopier copier(delivery.context.folder, target, store, delivery.context.workspace(),
                         folders_.uploads);
    std::vector<Segment> to_encode;
    for (const Segment& segment : segments) {
      if (copier.try_to_copy(segment)) continue;
      delivery.remote_encoder != nullptr ? to_encode.push_back(segment) : copier.encode(segment);
    }
    std::set<HivePartition> partitions = std::move(copier).finish();
    if (!to_encode.empty()) {
      partitions.merge(encode_remotely(delivery, target, to_encode, store, folders_.uploads));
    }
    return partitions;
  }

  Folders folders_;
  FolderMarkers markers_;
};

}  // namespace

std::unique_ptr<Sink> make_folder_sink(Folders folders, const ConnectorContext& context) {
  return std::make_unique<FolderSink>(std::move(folders), context);
}

Option format_option() {
  return {.name = "format",
          .help = "Parquet, or JSON Lines.",
          .default_value = "parquet",
          .choices = {"parquet", "json"}};
}

Option missing_files_option() {
  return {
      .name = "allow_missing_files",
      .type = OptionType::kBoolean,
      .help = "Go on if a table's folder was removed or rolled back. Its rows are not sent again.",
      .default_value = "false",
      .env = "DATA_OUTPUT_ALLOW_MISSING_FILES"};
}

}  // namespace skippr

#include "sinks/folder/remote_encoding.h"

#include <tuple>
#include <utility>
#include <vector>

#include "connector/remote/wire.h"
#include "schema/schema_json.h"
#include "sinks/common/staging_store.h"

namespace skippr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NamingPlan, as_json, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HivePartition, folders, values)

namespace {

/// A CopyTarget's members, with the schema as it is stored, and the segments.
using Job = std::tuple<std::string, NamingPlan, std::string, bool, std::vector<Segment>>;

constexpr int kUploadsOfAWorker = 4;

}  // namespace

std::set<HivePartition> encode_remotely(const Delivery& delivery, const CopyTarget& target,
                                        std::span<const Segment> segments, ObjectStore& store,
                                        WindowSize uploads) {
  std::int64_t total = 0;
  for (const Segment& segment : segments) total += segment.bytes;
  std::vector<std::string> jobs;
  for (const auto some : cut_into_jobs(segments, delivery.remote_encoder->job_bytes(total))) {
    jobs.push_back(to_wire(Job(target.location, target.plan, schema_to_json(target.schema),
                               target.is_staged, {std::from_range, some})));
  }
  std::set<HivePartition> partitions;
  for (const EncodedFiles& encoded : delivery.remote_encoder->run(EncodeFor::kFolder, jobs)) {
    move_into_place(encoded.files, delivery.context.folder, store, uploads, delivery.context.stop);
    partitions.merge(from_wire<std::set<HivePartition>>(encoded.report));
  }
  return partitions;
}

EncodedFiles encode_for_folder(std::string_view job, const WalFolder& folder,
                               const Workspace& workspace) {
  const auto [location, plan, schema, is_staged, segments] = from_wire<Job>(job);
  const CopyTarget target{location, plan, schema_from_json(schema), is_staged};
  StagingStore store(folder.segments(), segments.back());
  SegmentCopier copier(folder, target, store, workspace,
                       {.tasks = kUploadsOfAWorker, .bytes = workspace.memory_limit / 4});
  for (const Segment& segment : segments) {
    folder.verify(segment);
    copier.encode(segment);
  }
  std::string report = to_wire(std::move(copier).finish());
  return {std::move(store).files(), std::move(report)};
}

}  // namespace skippr

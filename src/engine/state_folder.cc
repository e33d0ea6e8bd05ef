#include "engine/state_folder.h"

#include <fmt/format.h>

#include "wal/local_journal_store.h"
#include "wal/segment_store.h"
#include "wal/shared/shared_journal_store.h"

namespace skippr {
namespace {

/// A source that reads the same bucket passes over a folder with such a name.
constexpr const char* kS3Folder = ".skippr";

std::string bucket_named(const Options& skippr, const char* key) {
  const std::string bucket = skippr.optional_text(key).value_or("");
  if (bucket.empty() || bucket.find_first_of("/: ") != std::string::npos) {
    skippr.reject(key, "the storage mode s3 needs the name of a bucket here",
                  fmt::format("For s3://acme, write `{}: acme`.", key));
  }
  return bucket;
}

SwapStoreMaker swap_store_for(const Options& skippr, const std::string& identity) {
  const Options store = skippr.object("store");
  if (store.text("type") != "dynamodb") {
    return s3_swap_store(bucket_named(skippr, "skippr_s3_bucket"),
                         fmt::format("{}/{}/", kS3Folder, identity));
  }
  if (store.optional_text("name").value_or("").empty()) {
    store.reject("name", "a DynamoDB store needs the name of its table",
                 "It may be the lake's `catalog_table`, or one that does not exist yet.");
  }
  return dynamodb_swap_store(store.text("name"), store.optional_text("region").value_or(""),
                             fmt::format("skippr#{}/", identity));
}

std::shared_ptr<SegmentStore> segments_in_s3(const Options& skippr, const std::string& identity,
                                             const LocalState& local, const std::stop_token& stop) {
  const std::string bucket =
      bucket_named(skippr, skippr.has("wal_s3_bucket") ? "wal_s3_bucket" : "skippr_s3_bucket");
  return make_s3_segment_store(fmt::format("s3://{}/{}/{}/segments", bucket, kS3Folder, identity),
                               local, static_cast<std::int64_t>(skippr.bytes("memory_limit") / 8),
                               stop);
}

}  // namespace

std::string identity_of(const ResolvedPipeline& pipeline) {
  const auto tenant = pipeline.skippr.optional_text("tenant");
  return (tenant ? *tenant + '/' : "") + pipeline.skippr.text("workspace") + '/' + pipeline.name;
}

WalFolder state_folder(const ResolvedPipeline& pipeline, const Runtime& runtime) {
  const Options& skippr = pipeline.skippr;
  const std::string identity = identity_of(pipeline);
  const auto data_dir = pipeline.options.path("data_dir").lexically_normal();
  const auto root = data_dir / identity;
  const LocalState local{root, data_dir};
  const bool is_in_s3 = skippr.text("skipprd_el_storage_mode") == "s3";
  auto segments = is_in_s3 ? segments_in_s3(skippr, identity, local, runtime.stop)
                           : make_disk_segment_store(local, *runtime.disk);
  if (!is_in_s3 && skippr.object("store").text("type") != "dynamodb") {
    return {root, std::move(segments), make_local_journal_store(root, *runtime.disk)};
  }
  const SharingTerms terms{std::chrono::seconds(skippr.integer("lease_seconds")),
                           std::chrono::seconds(skippr.integer("wal_grace_seconds"))};
  return {root, std::move(segments),
          make_shared_journal_store(swap_store_for(skippr, identity), terms, runtime.log,
                                    runtime.stop)};
}

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "store/object_store.h"
#include "store/s3/address.h"

namespace skippr::aws {

struct UploadLimits {
  static constexpr std::int64_t kMinPartBytes = std::int64_t{5} << 20;
  static constexpr std::int64_t kMaxPartBytes = std::int64_t{5} << 30;

  /// A larger object goes in parts, all of this size but the last. Each open writer holds up to
  /// one.
  std::int64_t part_bytes = std::int64_t{64} << 20;
  /// Objects and parts in flight at once, over all of a store's writers.
  int concurrency = 16;
  /// Their total size. One part may always be in flight.
  std::int64_t bytes_in_flight = std::int64_t{256} << 20;
};

/// An ObjectStore for `s3://bucket/key` (or `s3a://`), in any bucket. Nothing in a URI is
/// percent-decoded. Its writers must not outlive it; a dropped or failed one aborts its upload.
class S3Store : public ObjectStore {
 public:
  /// Like open(), but null if there is no such object.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> find(const std::string& uri) = 0;

  /// What another client, such as DuckDB's, needs to read `uri` now: the bucket's region, the URL
  /// in effect (empty for AWS), the path style and the current credentials, which may expire.
  virtual S3Endpoint endpoint(const std::string& uri) = 0;
};

/// Touches neither the network nor credentials. After `stop`, every call throws kInterrupted.
std::unique_ptr<S3Store> make_s3_store(S3Endpoint endpoint, UploadLimits limits = {},
                                       std::stop_token stop = {});

}  // namespace skippr::aws

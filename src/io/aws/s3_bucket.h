#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

namespace skippr::aws {

struct S3Address {
  std::string bucket;
  /// Where to ask first. If these are empty, the environment and the AWS profile decide.
  std::string region;
  std::string endpoint_url;
  bool anonymous = false;
};

/// One version of an object.
struct S3Object {
  std::string key;
  std::int64_t size = 0;
  std::string etag;
};

/// A bucket in S3 or a store like it. Requests are retried with backoff, and follow the bucket to
/// its region. Thread-safe.
class S3Bucket {
 public:
  /// Looks for credentials. After `stop`, every call throws kInterrupted.
  S3Bucket(S3Address address, std::stop_token stop);
  ~S3Bucket();

  enum class Depth : std::uint8_t { kAll, kThisFolder };

  /// Every object whose key starts with `prefix`. If any page fails, so does the call.
  std::vector<S3Object> list(const std::string& prefix, Depth depth);

  /// Exactly those bytes of that version. Throws kSource if it has been replaced or removed.
  /// Errors leave it to the caller to name the object.
  std::string read(const S3Object& object, std::int64_t offset, std::int64_t size);

  /// Acts as `stop` does.
  void cancel();

 private:
  class Connection;

  std::unique_ptr<Connection> connection_;
};

}  // namespace skippr::aws

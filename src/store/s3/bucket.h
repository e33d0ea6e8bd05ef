#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "store/s3/address.h"

namespace skippr::aws {

class S3Connection;

/// One version of an object.
struct S3Object {
  std::string key;
  std::int64_t size = 0;
  std::string etag;
  /// Known from listings only.
  std::int64_t modified_ms = 0;
};

/// A multipart upload that has begun.
struct S3Upload {
  std::string key;
  std::string id;
};

/// A bucket in S3 or a store like it. Requests are retried with backoff, and follow the bucket to
/// its region. Errors about an object leave it to the caller to name it. Thread-safe.
class S3Bucket {
 public:
  /// Looks for credentials. After `stop`, every call throws kInterrupted.
  S3Bucket(S3Address address, std::stop_token stop);
  ~S3Bucket();

  enum class Depth : std::uint8_t { kAll, kThisFolder };

  /// Every object whose key starts with `prefix`. If any page fails, so does the call.
  std::vector<S3Object> list(const std::string& prefix, Depth depth);

  /// Throws unless `prefix` can be listed. One request.
  void probe(const std::string& prefix);

  struct Beginning {
    S3Object object;
    std::string bytes;
  };

  /// The current version with its first `size` bytes at most, or nothing if there is none.
  std::optional<Beginning> open(const std::string& key, std::int64_t size);

  /// Exactly those bytes of that version. Throws kSource if it has been replaced or removed.
  std::string read(const S3Object& object, std::int64_t offset, std::int64_t size);

  void put(const std::string& key, std::string_view content);
  void remove(const std::string& key);

  /// Replaces the version `etag`, or with none creates the object, and returns the new ETag.
  /// Nothing if the condition did not hold, perhaps because a try whose reply was lost has taken
  /// effect.
  std::optional<std::string> put_if(const std::string& key, std::string_view content,
                                    const std::string& etag);

  /// Has the server copy an object. False if it is on another server, or this one will not: it may
  /// be too large, or out of reach of these credentials.
  bool try_to_copy(S3Bucket& from, const std::string& from_key, const std::string& key);

  S3Upload begin_upload(const std::string& key);
  /// Parts are numbered from 1. Returns the part's ETag.
  std::string put_part(const S3Upload& upload, int number, std::string_view content);
  void complete(const S3Upload& upload, const std::vector<std::string>& etags);
  /// Tries once, even after a stop, and ignores a failure.
  void abort(const S3Upload& upload);

  /// What another client needs to reach this bucket now, with every member set. May send a request
  /// that starts at `prefix`, to learn the region.
  S3Endpoint endpoint(const std::string& prefix);

  /// Acts as `stop` does.
  void cancel();

 private:
  std::unique_ptr<S3Connection> connection_;
};

}  // namespace skippr::aws

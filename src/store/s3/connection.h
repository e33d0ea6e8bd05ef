#pragma once

// What the files of this folder share. It includes the SDK, so nothing else should include it.

#include <atomic>
#include <cstdint>
#include <expected>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <aws/s3/S3Client.h>

#include "base/error.h"
#include "base/stop.h"
#include "store/open_store.h"

namespace skippr::aws {

/// The SDK's client for the region where a bucket was last seen. Thread-safe.
class S3Connection {
 public:
  /// Looks for credentials. The SDK must have been started.
  S3Connection(std::string bucket, const StoreOptions& options);

  const std::string& bucket() const { return bucket_; }

  /// The endpoint in effect, with no slash at its end. Empty for AWS itself.
  const std::string& server() const { return server_; }

  /// Sends a request to this bucket, with retries. Throws only when stopped.
  template <typename Request, typename Result>
  std::expected<Result, Aws::S3::S3Error> attempt(
      Aws::Utils::Outcome<Result, Aws::S3::S3Error> (Aws::S3::S3Client::*operation)(const Request&)
          const,
      Request& request) {
    request.SetBucket(bucket_);
    for (bool moved = false;; moved = true) {
      const auto [client, region] = current();
      auto outcome = (*client.*operation)(request);
      if (outcome.IsSuccess()) {
        located_ = true;
        return outcome.GetResultWithOwnership();
      }
      throw_if_stopped(stop_);
      if (moved || !follow(outcome.GetError(), region)) return std::unexpected(outcome.GetError());
      if (const auto body = request.GetBody()) {
        body->clear();
        body->seekg(0);
      }
    }
  }

  /// Like attempt(), but throws a failure. `permission` is the IAM action that the request needs.
  template <typename Operation, typename Request>
  auto send(Operation operation, Request& request, std::string_view permission) {
    auto result = attempt(operation, request);
    if (!result) throw explain(result.error(), permission);
    return *std::move(result);
  }

  static Error explain(const Aws::S3::S3Error& error, std::string_view permission);

  /// A client for cleaning up: it works after a stop, tries once, and does not wait long.
  std::unique_ptr<Aws::S3::S3Client> parting_client();

  /// With the region and the credentials of this moment.
  DuckDbSecret duckdb_secret();

  /// Whether a request has succeeded, which confirms the region.
  bool located() const { return located_; }

 private:
  std::pair<std::shared_ptr<Aws::S3::S3Client>, std::string> current();

  /// Moves to the region that `error` names, if that is not `tried`.
  bool follow(const Aws::S3::S3Error& error, const std::string& tried);
  void move_to(const std::string& region);

  std::string bucket_;
  std::string server_;
  std::mutex mutex_;
  Aws::S3::S3ClientConfiguration configuration_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  std::stop_token stop_;
  std::shared_ptr<Aws::S3::S3Client> client_;
  std::atomic<bool> located_ = false;
};

}  // namespace skippr::aws

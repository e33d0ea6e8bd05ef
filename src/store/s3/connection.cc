#include "store/s3/connection.h"

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/EndpointResolver.h>
#include <fmt/format.h>

#include "net/aws/sdk.h"

namespace skippr::aws {
namespace {

using Aws::S3::S3Client;
using Aws::S3::S3Error;

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_for(const S3Address& address) {
  if (address.anonymous == true) {
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }
  if (const auto& own = address.endpoint.credentials) {
    return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
        own->access_key_id, own->secret_access_key, own->session_token);
  }
  return find_credentials("s3://" + address.bucket,
                          address.anonymous ? " For a public bucket, set `anonymous: true`." : "");
}

}  // namespace

S3Connection::S3Connection(S3Address address, std::stop_token stop)
    : bucket_(address.bucket),
      configuration_({.shouldDisableIMDS = true}),  // Only for the region, which S3 tells us.
      credentials_(credentials_for(address)) {
  S3Endpoint& given = address.endpoint;
  apply_defaults(configuration_);
  configuration_.endpointOverride =
      given.url.empty()
          ? Aws::Config::EndpointResolver::EndpointSource("s3", configuration_.profileName)
          : std::move(given.url);
  configuration_.useVirtualAddressing =
      !given.path_style.value_or(!configuration_.endpointOverride.empty());
  // Uploads carry Content-MD5, which every store checks. Several refuse the SDK's trailing CRCs.
  configuration_.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  move_to(given.region.empty() ? configuration_.region : given.region);
  on_stop_.emplace(std::move(stop), [this] { cancel(); });
}

Error S3Connection::explain(const S3Error& error, std::string_view permission) {
  const int status = std::to_underlying(error.GetResponseCode());
  const std::string& name = error.GetExceptionName();
  if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION) {
    return connection_failure(error.GetMessage());
  }
  const auto failure = [&](ErrorKind kind, std::string_view hint) {
    const std::string code = name.empty() ? fmt::format("HTTP {}", status) : name;
    return Error(kind, fmt::format("{} ({})", error.GetMessage(), code), std::string(hint));
  };
  if (name == "NoSuchBucket" || name == "InvalidBucketName") {
    return failure(ErrorKind::kConfig, "Check the bucket's name, and the endpoint if one is set.");
  }
  if (name == "InvalidObjectState") {
    return failure(ErrorKind::kSource, "Restore the object from its archive, or exclude it.");
  }
  if (blames_credentials(name)) return failure(ErrorKind::kConfig, kBadCredentialsHint);
  if (error.ShouldRetry() || status >= 500 || name == "BadDigest" || name == "NoSuchUpload") {
    return failure(ErrorKind::kRetryable, "Run again later; nothing is lost.");
  }
  return failure(ErrorKind::kConfig,
                 status == 403 ? fmt::format("Allow {} for these credentials.", permission)
                               : "Check that the endpoint is that of an S3 API.");
}

std::unique_ptr<S3Client> S3Connection::parting_client() {
  const std::scoped_lock lock(mutex_);
  Aws::S3::S3ClientConfiguration hasty = configuration_;
  hasty.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(/*maxRetries=*/0);
  hasty.httpRequestTimeoutMs = 3'000;
  return std::make_unique<S3Client>(credentials_, nullptr, hasty);
}

S3Endpoint S3Connection::endpoint() {
  const Aws::Auth::AWSCredentials now = credentials_->GetAWSCredentials();
  const std::scoped_lock lock(mutex_);
  return {configuration_.region, configuration_.endpointOverride,
          !configuration_.useVirtualAddressing,
          Credentials{now.GetAWSAccessKeyId(), now.GetAWSSecretKey(), now.GetSessionToken()}};
}

std::pair<std::shared_ptr<S3Client>, std::string> S3Connection::current() {
  throw_if_stopped(cancelled_.get_token());
  const std::scoped_lock lock(mutex_);
  return {client_, configuration_.region};
}

bool S3Connection::follow(const S3Error& error, const std::string& tried) {
  const auto& headers = error.GetResponseHeaders();
  const auto home = headers.find("x-amz-bucket-region");
  if (home == headers.end() || home->second.empty() || home->second == tried) return false;
  move_to(home->second);
  return true;
}

void S3Connection::move_to(const std::string& region) {
  const std::scoped_lock lock(mutex_);
  configuration_.region = region;
  client_ = std::make_shared<Stoppable<S3Client>>(cancelled_.get_token(), credentials_, nullptr,
                                                  configuration_);
}

}  // namespace skippr::aws

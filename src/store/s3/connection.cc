#include "store/s3/connection.h"

#include <cstdlib>

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/EndpointResolver.h>
#include <fmt/format.h>

#include "base/text.h"
#include "net/aws/sdk.h"

namespace skippr::aws {
namespace {

using Aws::S3::S3Client;
using Aws::S3::S3Error;

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_for(const std::string& bucket,
                                                                   const StoreOptions& options) {
  if (options.anonymous == true) {
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }
  if (const auto& key = options.key) {
    return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(key->id, key->secret);
  }
  return find_credentials("s3://" + bucket,
                          options.anonymous ? " For a public bucket, set `anonymous: true`." : "");
}

}  // namespace

S3Connection::S3Connection(std::string bucket, const StoreOptions& options)
    : bucket_(std::move(bucket)),
      configuration_({.shouldDisableIMDS = true}),  // Only for the region, which S3 tells us.
      credentials_(credentials_for(bucket_, options)),
      stop_(options.stop) {
  apply_defaults(configuration_);
  const std::string url = options.endpoint.empty() ? Aws::Config::EndpointResolver::EndpointSource(
                                                         "s3", configuration_.profileName)
                                                   : options.endpoint;
  server_ = url.substr(0, url.find_last_not_of('/') + 1);
  configuration_.endpointOverride = url;
  configuration_.useVirtualAddressing = !options.path_style.value_or(!url.empty());
  // Uploads carry Content-MD5, which every store checks. Several refuse the SDK's trailing CRCs.
  configuration_.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  move_to(options.region.empty() ? configuration_.region : options.region);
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

DuckDbSecret S3Connection::duckdb_secret() {
  const Aws::Auth::AWSCredentials now = credentials_->GetAWSCredentials();
  const std::scoped_lock lock(mutex_);
  DuckDbSecret secret{
      .type = "s3",
      .parameters = {{"URL_STYLE", configuration_.useVirtualAddressing ? "vhost" : "path"},
                     {"REGION", configuration_.region},
                     {"KEY_ID", now.GetAWSAccessKeyId()},
                     {"SECRET", now.GetAWSSecretKey()},
                     {"SESSION_TOKEN", now.GetSessionToken()}},
      // In this mode `*`, `[` and `?` in a key are only characters.
      .settings = {{"s3_url_compatibility_mode", "true"}}};
  if (!server_.empty()) {
    const std::size_t host = server_.contains("://") ? server_.find("://") + 3 : 0;
    secret.parameters.emplace_back("ENDPOINT", server_.substr(host));
    secret.parameters.emplace_back("USE_SSL",
                                   ascii_lower(server_).starts_with("http://") ? "false" : "true");
  }
  // The extension copies these from the environment into settings that anyone can list.
  for (const char* name : {"s3_access_key_id", "s3_secret_access_key", "s3_session_token"}) {
    secret.settings.emplace_back(name, std::nullopt);
  }
  if (const char* bundle = std::getenv("AWS_CA_BUNDLE"); bundle != nullptr && *bundle != '\0') {
    secret.settings.emplace_back("ca_cert_file", bundle);
  }
  return secret;
}

std::pair<std::shared_ptr<S3Client>, std::string> S3Connection::current() {
  throw_if_stopped(stop_);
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
  client_ = std::make_shared<Stoppable<S3Client>>(stop_, credentials_, nullptr, configuration_);
}

}  // namespace skippr::aws

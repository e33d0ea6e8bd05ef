#include "io/aws/s3_bucket.h"

#include <mutex>
#include <sstream>
#include <utility>

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "io/aws/sdk.h"

namespace skippr::aws {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;
using Aws::S3::S3Error;

Error replaced() {
  return {ErrorKind::kSource, "the object was replaced or removed after it was listed",
          "Run again to read what is there now."};
}

/// `permission` is the IAM action that the request needs.
Error explain(const S3Error& error, std::string_view permission) {
  using enum Aws::S3::S3Errors;
  const int status = std::to_underlying(error.GetResponseCode());
  const std::string& name = error.GetExceptionName();
  if (status == 412 || name == "NoSuchKey") return replaced();
  if (error.GetErrorType() == NETWORK_CONNECTION) {
    return {ErrorKind::kRetryable, "the connection failed: " + error.GetMessage(),
            error.GetMessage().contains("SSL")
                ? "If the server has a private certificate, set AWS_CA_BUNDLE to its CA's file."
                : "Check the network, and `endpoint_url` or AWS_ENDPOINT_URL if one is set."};
  }
  const auto failure = [&](ErrorKind kind, std::string hint) {
    const std::string code = name.empty() ? fmt::format("HTTP {}", status) : name;
    return Error(kind, fmt::format("{} ({})", error.GetMessage(), code), std::move(hint));
  };
  if (name == "NoSuchBucket" || name == "InvalidBucketName") {
    return failure(ErrorKind::kConfig, "Check the bucket's name, and the endpoint if one is set.");
  }
  if (name == "InvalidObjectState") {
    return failure(ErrorKind::kSource, "Restore the object from its archive, or exclude it.");
  }
  if (name == "InvalidAccessKeyId" || name == "SignatureDoesNotMatch" || name.contains("Token")) {
    return failure(ErrorKind::kConfig,
                   "The credentials are wrong or have expired. Check AWS_ACCESS_KEY_ID and "
                   "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.");
  }
  if (error.ShouldRetry() || status >= 500) {
    return failure(ErrorKind::kRetryable, "Run again later; nothing is lost.");
  }
  return failure(ErrorKind::kConfig,
                 status == 403 ? fmt::format("Allow {} for these credentials.", permission)
                               : "Check that the endpoint is that of an S3 API.");
}

/// Servers differ in whether an ETag has its quotes.
std::string unquoted(std::string etag) {
  std::erase(etag, '"');
  return etag;
}

}  // namespace

/// The SDK's client for the region where the bucket was last seen.
class S3Bucket::Connection {
 public:
  Connection(S3Address address, std::stop_token stop)
      : bucket(std::move(address.bucket)),
        configuration_({.shouldDisableIMDS = true}),  // Only for the region, which S3 tells us.
        credentials_(address.anonymous
                         ? std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>()
                         : find_credentials()) {
    if (!credentials_) {
      throw Error(ErrorKind::kConfig, fmt::format("found no AWS credentials for s3://{}", bucket),
                  "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. For a public "
                  "bucket, set `anonymous: true`.");
    }
    apply_defaults(configuration_);
    configuration_.endpointOverride =
        address.endpoint_url.empty()
            ? Aws::Config::EndpointResolver::EndpointSource("s3", configuration_.profileName)
            : address.endpoint_url;
    // Other stores seldom have a host name for each bucket.
    configuration_.useVirtualAddressing = configuration_.endpointOverride.empty();
    move_to(address.region.empty() ? configuration_.region : address.region);
    on_stop_.emplace(std::move(stop), [this] { cancel(); });
  }

  template <typename Request, typename Outcome>
  auto send(Outcome (S3Client::*operation)(const Request&) const, const Request& request,
            std::string_view permission) {
    for (bool moved = false;; moved = true) {
      const auto [client, region] = current();
      Outcome outcome = (*client.*operation)(request);
      if (outcome.IsSuccess()) return outcome.GetResultWithOwnership();
      throw_if_stopped(cancelled_.get_token());
      const auto& headers = outcome.GetError().GetResponseHeaders();
      const auto home = headers.find("x-amz-bucket-region");
      if (moved || home == headers.end() || home->second.empty() || home->second == region) {
        throw explain(outcome.GetError(), permission);
      }
      move_to(home->second);
    }
  }

  void cancel() { cancelled_.request_stop(); }

  const std::string bucket;

 private:
  using OnStop = std::stop_callback<std::function<void()>>;

  struct Client : S3Client {
    explicit Client(const Connection& owner)
        : S3Client(owner.credentials_, nullptr, owner.configuration_),
          on_cancel(owner.cancelled_.get_token(), [this] { DisableRequestProcessing(); }) {}

    OnStop on_cancel;
  };

  std::pair<std::shared_ptr<S3Client>, std::string> current() {
    throw_if_stopped(cancelled_.get_token());
    const std::scoped_lock lock(mutex_);
    return {client_, configuration_.region};
  }

  void move_to(const std::string& region) {
    const std::scoped_lock lock(mutex_);
    configuration_.region = region;
    client_ = std::make_shared<Client>(*this);
  }

  std::mutex mutex_;
  Aws::S3::S3ClientConfiguration configuration_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  std::stop_source cancelled_;
  std::shared_ptr<S3Client> client_;
  std::optional<OnStop> on_stop_;
};

S3Bucket::S3Bucket(S3Address address, std::stop_token stop) {
  start_sdk();
  connection_ = std::make_unique<Connection>(std::move(address), std::move(stop));
}

S3Bucket::~S3Bucket() = default;

std::vector<S3Object> S3Bucket::list(const std::string& prefix, Depth depth) try {
  model::ListObjectsV2Request request;
  // XML cannot carry every character that a key may have.
  request.WithBucket(connection_->bucket).WithEncodingType(model::EncodingType::url);
  if (!prefix.empty()) request.SetPrefix(prefix);
  if (depth == Depth::kThisFolder) request.SetDelimiter("/");
  for (std::vector<S3Object> objects;;) {
    const auto page = connection_->send(&S3Client::ListObjectsV2, request, "s3:ListBucket");
    const bool encoded = page.GetEncodingType() == model::EncodingType::url;
    const std::string& token = page.GetNextContinuationToken();
    if (page.GetName().empty() ||
        (page.GetIsTruncated() && (token.empty() || token == request.GetContinuationToken()))) {
      throw Error(ErrorKind::kRetryable, "the answer is not a page of a listing",
                  "Check that the endpoint is that of an S3 API with ListObjectsV2.");
    }
    for (const model::Object& object : page.GetContents()) {
      const std::string& key = object.GetKey();
      objects.emplace_back(encoded ? Aws::Utils::StringUtils::URLDecode(key.c_str()) : key,
                           object.GetSize(), unquoted(object.GetETag()));
    }
    if (!page.GetIsTruncated()) return objects;
    request.SetContinuationToken(token);
  }
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kInterrupted) throw;
  throw error.at(fmt::format("cannot list s3://{}/{}", connection_->bucket, prefix));
}

std::string S3Bucket::read(const S3Object& object, std::int64_t offset, std::int64_t size) {
  model::GetObjectRequest request;
  request.WithBucket(connection_->bucket).WithKey(object.key);
  request.SetRange(fmt::format("bytes={}-{}", offset, offset + size - 1));
  if (!object.etag.empty()) request.SetIfMatch('"' + object.etag + '"');
  request.SetResponseStreamFactory([size] {
    std::string room;
    room.reserve(size);
    return Aws::New<std::stringstream>("skippr", std::move(room));
  });
  const auto result = connection_->send(&S3Client::GetObject, request, "s3:GetObject");
  // Not every store honours If-Match and Range.
  const std::string etag = unquoted(result.GetETag());
  if (!object.etag.empty() && !etag.empty() && etag != object.etag) throw replaced();
  std::string bytes = std::move(dynamic_cast<std::stringstream&>(result.GetBody())).str();
  if (std::ssize(bytes) != size) {
    throw Error(ErrorKind::kRetryable,
                fmt::format("asked for {} bytes and got {}", size, bytes.size()),
                "Check that the endpoint, and any proxy before it, serves ranges unchanged.");
  }
  return bytes;
}

void S3Bucket::cancel() { connection_->cancel(); }

}  // namespace skippr::aws

#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "base/error.h"

namespace skippr::aws {

/// A service that speaks AWS's JSON protocol.
struct JsonService {
  /// As in messages, and in AWS_ENDPOINT_URL_<SERVICE>.
  const char* name;
  /// As in host names, signatures and IAM actions.
  const char* id;
  const char* target_prefix;
  const char* protocol_version;
};

inline constexpr JsonService kAthena{"Athena", "athena", "AmazonAthena", "1.1"};
inline constexpr JsonService kDynamoDb{"DynamoDB", "dynamodb", "DynamoDB_20120810", "1.0"};
inline constexpr JsonService kGlue{"Glue", "glue", "AWSGlue", "1.1"};

/// The service understood a request and did not carry it out.
struct Refusal {
  /// Such as "EntityNotFoundException".
  std::string type;
  /// What to throw if the caller did not expect this type.
  Error error;
};

/// What to do about a request that may or may not have taken effect: a lost reply, or a 5xx.
/// One that was throttled or never sent is always repeated, with backoff.
enum class InDoubt : std::uint8_t {
  kRepeat,  ///< And in the end throw kRetryable.
  kThrow,   ///< kOutcomeUnknown, at once. A Refusal then proves that nothing took effect.
};

/// Sends signed requests, with credentials from the standard chain. Thread-safe.
class JsonClient {
 public:
  /// Touches neither the network nor credentials. An empty `region` is up to the environment and
  /// the AWS profile. After `stop`, calls throw kInterrupted, or kOutcomeUnknown if in doubt.
  JsonClient(const JsonService& service, std::string region, std::stop_token stop = {});
  ~JsonClient();

  /// The reply to `operation`, such as "GetTable". Throws for any failure that is not a Refusal.
  std::expected<nlohmann::json, Refusal> try_call(std::string_view operation,
                                                  const nlohmann::json& request,
                                                  InDoubt in_doubt = InDoubt::kRepeat);

  /// Like try_call(), but throws a Refusal's error.
  nlohmann::json call(std::string_view operation, const nlohmann::json& request,
                      InDoubt in_doubt = InDoubt::kRepeat);

  /// Waits as the client does after `failures` throttled attempts, for a caller that repeats part
  /// of a batch.
  void back_off(int failures) const;

 private:
  class Connection;

  Connection& connection();

  JsonService service_;
  std::string region_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace skippr::aws

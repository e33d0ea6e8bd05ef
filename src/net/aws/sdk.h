#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace Aws {   // NOLINT(readability-identifier-naming)
namespace Auth {  // NOLINT(readability-identifier-naming)
class AWSCredentialsProvider;
}
namespace Client {  // NOLINT(readability-identifier-naming)
struct ClientConfiguration;
}
}  // namespace Aws

namespace skippr::aws {

/// Starts the AWS SDK, unless that has been done. Call it before making any of the SDK's objects.
/// The SDK is never shut down, since another thread may be using it when the process exits.
void start_sdk();

/// Sets the timeouts and retries that all our clients share. Disabling such a client's request
/// processing ends its requests within a second, even if the server says nothing.
void apply_defaults(Aws::Client::ClientConfiguration& configuration);

/// One of the SDK's clients, which `stop` disables.
template <typename Client>
class Stoppable final : public Client {
 public:
  template <typename... Arguments>
  explicit Stoppable(std::stop_token stop, Arguments&&... arguments)
      : Client(std::forward<Arguments>(arguments)...),
        on_stop_(std::move(stop), [this] { this->DisableRequestProcessing(); }) {}

 private:
  std::stop_callback<std::function<void()>> on_stop_;
};

/// The standard chain. If it finds no credentials, the error names `purpose`.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> find_credentials(
    std::string_view purpose, std::string_view further_hint = {});

/// For a request that got no answer, from the SDK's message.
Error connection_failure(std::string_view reason);

/// Whether a service's error of that type means that the credentials are no good.
bool blames_credentials(std::string_view error_type);

inline constexpr std::string_view kBadCredentialsHint =
    "The credentials are wrong or have expired. Check AWS_ACCESS_KEY_ID and "
    "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or those in the config.";

}  // namespace skippr::aws

#pragma once

#include <memory>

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

/// The standard chain, or null if it finds no credentials.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> find_credentials();

}  // namespace skippr::aws

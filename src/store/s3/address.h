#pragma once

#include <optional>
#include <string>

#include "net/aws/credentials.h"

namespace skippr::aws {

/// How to reach S3 or a store like it. What is unset is up to the environment and the AWS profile.
struct S3Endpoint {
  /// Where to ask first.
  std::string region;
  /// With its scheme. In the end, empty means AWS itself.
  std::string url;
  /// Whether the bucket is named in the path and not in the host. If unset, wherever there is a
  /// `url`: other stores seldom have a host name for each bucket.
  std::optional<bool> path_style;
  std::optional<Credentials> credentials;
};

struct S3Address {
  std::string bucket;
  S3Endpoint endpoint;
  /// Unset where the user has no such choice.
  std::optional<bool> anonymous;
};

}  // namespace skippr::aws

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "base/error.h"
#include "store/s3/bucket.h"

namespace skippr::aws {

/// Where a URI points.
struct S3Place {
  std::string uri;
  std::shared_ptr<S3Bucket> bucket;
  std::string key;

  /// Returns what `step` does, or throws its Error as "cannot <verb> <uri>: ...".
  template <typename Step>
  auto attempt(std::string_view verb, Step step) const try {
    return step();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    throw error.at(fmt::format("cannot {} {}", verb, uri));
  }
};

}  // namespace skippr::aws

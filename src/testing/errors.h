#pragma once

#include <string>

#include <gmock/gmock.h>

#include "base/error.h"

namespace skippr::testing {

/// Matches a callable that throws an Error of `kind` whose message or hint contains `text`.
inline auto fails_with(ErrorKind kind, const std::string& text) {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::kind, kind),
                       ::testing::Property(&Error::what, ::testing::HasSubstr(text))));
}

}  // namespace skippr::testing

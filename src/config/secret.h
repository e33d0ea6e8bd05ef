#pragma once

#include <string>
#include <utility>

namespace skippr {

/// A password, token or key. It neither converts to a string nor formats, so each use is a visible
/// call of reveal().
class Secret {
 public:
  explicit Secret(std::string value) : value_(std::move(value)) {}

  /// For the service that asks for it; never for a log, an error or a file.
  const std::string& reveal() const { return value_; }

 private:
  std::string value_;
};

}  // namespace skippr

#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "config/config.h"

namespace skippr {

/// The places that the data sinks of a config's pipelines must each have to themselves.
class ExclusiveSinks {
 public:
  explicit ExclusiveSinks(Config config) : config_(std::move(config)) {}

  /// Throws kConfig if another pipeline has a data sink in one of `pipeline`'s places. Those whose
  /// sinks cannot be resolved here are passed over.
  void require(const ResolvedPipeline& pipeline);

 private:
  /// The pipelines that write to each place, in the config's order.
  using Writers = std::multimap<std::string, std::string>;

  const Writers& writers();

  Config config_;
  std::mutex mutex_;
  std::optional<Writers> writers_;
};

}  // namespace skippr

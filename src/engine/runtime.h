#pragma once

#include <memory>
#include <stop_token>

#include "base/log.h"
#include "io/disk.h"

namespace skippr {

struct ConfigSurvey;

/// What a pipeline runs on, as opposed to what its config says.
struct Runtime {
  Logger log;
  /// Outlives whatever is given it.
  Disk* disk = &local_disk();
  /// For the connectors and the state. A Session sets it for each call.
  std::stop_token stop;
  /// Of the pipeline's config. If it is null, each run makes its own.
  std::shared_ptr<ConfigSurvey> survey;
};

}  // namespace skippr

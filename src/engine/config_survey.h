#pragma once

#include "config/config.h"
#include "engine/exclusive_sinks.h"
#include "engine/pipeline_outputs.h"

namespace skippr {

/// What a run must know of the other pipelines of its config. To learn it takes resolving them all,
/// so a command that runs many shares one survey among them, from any threads. Each part is found
/// on first use, under the environment of that moment.
struct ConfigSurvey {
  explicit ConfigSurvey(const Config& config) : outputs(config), exclusive_sinks(config) {}

  PipelineOutputs outputs;
  ExclusiveSinks exclusive_sinks;
};

}  // namespace skippr

// Both ends of Errand::kRecode.
#pragma once

#include <memory>

#include "connector/remote/recoders.h"
#include "engine/distributed/messages.h"
#include "engine/writing_run.h"

namespace skippr {

/// They give their jobs to the run's workers. `run` must outlive their last use.
std::unique_ptr<Recoders> make_recoders(const WritingRun& run);

Recoded recode(const Task& task, const Pipeline& pipeline);

}  // namespace skippr

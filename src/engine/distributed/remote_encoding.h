// Both ends of TaskKind::kEncode.
#pragma once

#include <memory>

#include "connector/remote/remote_encoder.h"
#include "engine/distributed/messages.h"
#include "engine/writing_run.h"

namespace skippr {

/// They give their jobs to the run's workers. `run` must outlive their last use.
std::unique_ptr<RemoteEncoder> make_remote_encoder(const WritingRun& run);

EncodedFiles recode(const Task& task, const Pipeline& pipeline);

}  // namespace skippr

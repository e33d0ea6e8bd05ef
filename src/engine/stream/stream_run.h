#pragma once

#include "engine/report.h"
#include "engine/writing_run.h"

namespace skippr {

/// Commits what one subscription to the pipeline's source of records yields, until it ends or the
/// run does. If the source fails, what it had settled is committed, and the error is returned.
std::optional<Error> load_stream(WritingRun& run, const Refresh& refresh);

}  // namespace skippr

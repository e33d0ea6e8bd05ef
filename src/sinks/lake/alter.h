#pragma once

#include "base/log.h"
#include "connector/sink.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// Sink::alter(), in one commit. Only a conversion rewrites the data files.
void alter_in_lake(const Lake& lake, const AlterRequest& request, const Logger& log);

}  // namespace skippr

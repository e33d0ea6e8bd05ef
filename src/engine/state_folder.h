#pragma once

#include <string>

#include "config/resolved.h"
#include "engine/runtime.h"
#include "wal/wal_folder.h"

namespace skippr {

/// `[{tenant}/]{workspace}/{pipeline}`
std::string identity_of(const ResolvedPipeline& pipeline);

/// Where the config puts the pipeline's state. It touches nothing outside the process.
WalFolder state_folder(const ResolvedPipeline& pipeline, const Runtime& runtime);

}  // namespace skippr

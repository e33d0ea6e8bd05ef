#pragma once

#include "base/log.h"
#include "connector/sink.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// Applies each batch of `delivery` in one commit, creating the table if need be. Returns the table
/// as it is then, if there is one.
std::optional<iceberg::Table> deliver_to_lake(const Lake& lake, const Delivery& delivery,
                                              const Logger& log);

}  // namespace skippr

#pragma once

#include <optional>

#include "base/log.h"
#include "connector/sink.h"
#include "sinks/lake/lake.h"

namespace skippr {

/// Applies `batch` under its policy, in one commit on exactly this version of the table, which it
/// creates if there is none. Fails as iceberg::Table::commit() does.
iceberg::Table commit_batch(const Lake& lake, const std::optional<iceberg::Table>& table,
                            const Delivery& delivery, const Batch& batch, const Logger& log);

}  // namespace skippr

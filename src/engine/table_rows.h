// How many rows a table holds. The journal only counts those that it was given.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/pipeline.h"

namespace skippr {

/// The rows of `table` once its backlog is delivered. Nothing if that cannot be told: the sink is
/// out of reach, or a merge waits for one that SQL cannot read. It may call `pipeline.sink`.
std::optional<std::int64_t> count_table_rows(const Pipeline& pipeline, const WalState& wal,
                                             const std::string& table);

/// The same without a source, except that it throws if the sink fails. `sink` may be null.
std::optional<std::int64_t> count_table_rows(const ResolvedPipeline& pipeline,
                                             const WalFolder& folder, Sink* sink,
                                             const WalState& wal, const std::string& table,
                                             const std::stop_token& stop);

}  // namespace skippr

#pragma once

#include <string>

#include "engine/pipeline.h"

namespace skippr {

/// Puts what a source knows of a stream into the pipeline's rules, which nothing may be reading.
/// See Intake::declare().
StreamTreatment declare_stream(Pipeline& pipeline, const std::string& stream,
                               const StreamShape& shape);

/// Declares each stored table as its source last did, for work that does not ask the source.
void keep_stored_keys(Pipeline& pipeline, const WalState& wal);

/// See Intake::query(). Empty SQL only asks whether it could run, and does not load DuckDB.
std::optional<std::vector<Rows>> query_own_tables(const Pipeline& pipeline, const std::string& sql);

}  // namespace skippr

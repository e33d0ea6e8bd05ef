#pragma once

#include <map>
#include <span>
#include <string>

#include "decode/sampler.h"
#include "engine/pipeline.h"

namespace skippr {

class ThreadPool;

/// The stored schemas with the config applied. Throws kConfig where it contradicts their data.
Schemas stored_schemas(const WalState& wal, const DecodeRules& rules);
Schema stored_schema(const std::string& name, const TableState& table, const DecodeRules& rules);

/// Whether the table's stored schema stands. One that only `discover` has written is inferred
/// anew, so that changed options take effect, unless a contract or a statement holds the table to
/// it.
bool keeps_schema(const WalState& wal, const std::string& table, const DecodeRules& rules);

/// Gives `sampler` as much of `chunk` as it wants, a part at a time if the chunk is dense.
void add_to_sample(Sampler& sampler, Chunk chunk, const Limits& limits);

/// What sample_streams() returns for one stream, whose sample `sampler` has.
std::map<std::string, SampledTable> conclude_sample(const Sampler& sampler,
                                                    const Pipeline& pipeline,
                                                    const DecodeRules& rules, const WalState& wal,
                                                    bool preview);

/// Whether `file` may feed a table that has no schema yet.
bool needs_sample(const SourceFile& file, const WalState& wal, const DecodeRules& rules);

/// Samples each stream of `files` that may feed a table without a schema, and returns a schema for
/// each such table. With `preview` it samples every stream, finds examples, and also returns the
/// other tables as the sample would leave them. With a `pool`, small files are prefetched.
std::map<std::string, SampledTable> sample_streams(const Pipeline& pipeline,
                                                   const DecodeRules& rules, const WalState& wal,
                                                   std::span<const SourceFile> files,
                                                   const SourcePositions& positions, bool preview,
                                                   const std::stop_token& stop,
                                                   ThreadPool* pool = nullptr);

/// The schemas alone, with no preview.
Schemas sample_schemas(const Pipeline& pipeline, const DecodeRules& rules, const WalState& wal,
                       std::span<const SourceFile> files, const SourcePositions& positions,
                       const std::stop_token& stop, ThreadPool* pool = nullptr);

}  // namespace skippr

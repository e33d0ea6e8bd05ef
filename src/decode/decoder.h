#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/decoded_table.h"
#include "decode/router.h"

namespace skippr {

struct DecodedChunk {
  std::map<std::string, DecodedTable> tables;
  Routing routing;
  /// For tables that merge, the key and version columns of the deadletters that have `rows_before`.
  std::map<std::string, std::vector<Rows>> deadletter_keys;
  /// Set if a record was refused for a table that did not exist. That stands only while the
  /// pipeline has just this many tables.
  std::optional<std::size_t> exact_table_count;
};

/// Decodes a chunk of `stream` as if `schemas` were current. It touches nothing shared, so any
/// number of chunks can be decoded at once. Throws as TableDecoder::add() and parse_chunk() do.
DecodedChunk decode_chunk(const Chunk& chunk, std::string_view stream, const Schemas& schemas,
                          const DecodeRules& rules);

/// The same for consecutive chunks, at least one, whose rows share their batches. Each result has
/// the routing of its chunk, and the first has all else.
std::vector<DecodedChunk> decode_together(std::span<const Chunk> chunks, std::string_view stream,
                                          const Schemas& schemas, const DecodeRules& rules);

/// The schemas after `decoded`, which comes next in source order but may have been decoded under
/// older ones than `current`. Null if that made a difference, and the chunk must be decoded again.
/// This is what makes the result the same as if all records were applied one by one.
std::shared_ptr<const Schemas> reconcile(const std::shared_ptr<const Schemas>& current,
                                         const DecodedChunk& decoded, const Limits& limits);

/// The same as check_namespace_count(), except that it may return why the record that calls for
/// the last table is a deadletter.
std::optional<Failure> admit_namespace(std::size_t count, const DecodeRules& rules);

/// Throws kConfig if a pipeline may not have `count` tables.
void check_namespace_count(std::size_t count, const Limits& limits);

}  // namespace skippr

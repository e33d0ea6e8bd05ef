// How a deadletter's text was read, as members of its `replay_context`.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "decode/formats/chunk.h"

namespace skippr {

using ChunkContent = decltype(Chunk::content);

/// The member that says how a file writes numbers and dates. More rows can add to that, so it is no
/// part of a deadletter's fingerprint.
inline constexpr const char* kNotationsMember = "notations";

/// Adds only what differs from plain JSON or CSV, besides the delimiter and the header. An
/// `unwrapped` record is a JSON object, whatever its file was.
void store_shape(const ChunkContent& content, bool unwrapped, nlohmann::json& context);

/// The inverse. It takes the names of the columns out of `context`.
ChunkContent take_shape(nlohmann::json& context);

/// Whether `context` has those, which may be huge.
bool has_column_names(const nlohmann::json& context);

}  // namespace skippr

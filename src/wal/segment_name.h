#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skippr {

/// A file name for the segment at `place` in a commit. Its random part keeps a name from ever
/// meaning two files, in the WAL or in a sink.
std::string new_segment_name(std::int64_t commit, int place);

/// The same for one of several that a task writes, which share the task's `place`.
std::string new_segment_name(std::int64_t commit, int place, int number);

/// A new name that sorts where the segment `name` does, for one that takes its place.
std::string successor_name(std::string_view name);

/// The commit, if `name` begins as a segment's does. Sinks name their files after segments.
std::optional<std::int64_t> commit_in_name(std::string_view name);

}  // namespace skippr

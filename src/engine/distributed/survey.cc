#include "engine/distributed/survey.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "base/checksum.h"

namespace skippr {

std::vector<FilePart> survey(const Pipeline& pipeline, const SourceFile& file,
                             const SourcePositions& positions, std::int64_t part_bytes) {
  const auto chunk_bytes = std::min<std::size_t>(pipeline.settings.chunk_bytes, part_bytes);
  Feed feed(*pipeline.source, {&file, 1}, positions, pipeline.rules.limits, pipeline.runtime.stop);
  std::vector<FilePart> parts;
  std::vector<std::string> warnings;
  std::optional<Checksum> checksum;
  while (const std::optional<Piece> piece = feed.next(chunk_bytes)) {
    if (!piece->is_divisible || !piece->position || (piece->is_waiting && file.must_be_whole) ||
        (!piece->chunk && parts.empty()))
      return {};
    warnings.append_range(piece->warnings);
    if (const std::optional<Chunk>& chunk = piece->chunk) {
      if (parts.empty() || chunk->offset - parts.back().range.begin >= part_bytes) {
        const auto* json = std::get_if<JsonShape>(&chunk->content);
        const TextRange range{.begin = chunk->offset,
                              .first_line = chunk->first_line,
                              .in_array = json != nullptr && json->in_array};
        parts.push_back({.range = range, .resumed = piece->resumed || !parts.empty()});
        checksum.emplace();
      }
      checksum->update(chunk->text);
      parts.back().range.end = chunk->offset + std::ssize(chunk->text);
      parts.back().checksum = checksum->digest();
    }
    parts.back().position = piece->position.value();
  }
  parts.back().is_last = true;
  for (const std::string& warning : warnings) {
    pipeline.runtime.log.warn("{}: {}", display_name(file), warning);
  }
  return parts;
}

}  // namespace skippr

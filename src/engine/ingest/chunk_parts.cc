#include "engine/ingest/chunk_parts.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "decode/formats/csv/scanner.h"
#include "decode/formats/json_framer.h"

namespace skippr {
namespace {

/// Where a chunk can be divided.
struct Cut {
  std::size_t bytes = 0;
  /// For JSON: the records before it, and the state there.
  std::size_t records = 0;
  JsonShape json;
};

/// About how many bytes `counts` accepts, going by windows that are spread over the text. It is
/// shown each byte and the next.
std::size_t estimate(std::string_view text, auto counts) {
  constexpr std::size_t kWindows = 64;
  constexpr std::size_t kWindowBytes = 64;
  const std::size_t stride = std::max(text.size() / kWindows, kWindowBytes);
  std::size_t count = 0;
  for (std::size_t start = 0; start < text.size(); start += stride) {
    const std::size_t end = std::min(start + kWindowBytes, text.size() - 1);
    for (std::size_t at = start; at < end; ++at) count += counts(text[at], text[at + 1]) ? 1 : 0;
  }
  return count * stride / kWindowBytes;
}

std::size_t estimate_count(std::string_view text, char mark) {
  return estimate(text, [&](char byte, char /*next*/) { return byte == mark; });
}

/// It may be far too high, but not too low.
std::size_t estimate_json_records(const Chunk& chunk) {
  const std::size_t lines = estimate(chunk.text, [&](char byte, char next) {
    return byte == chunk.line_end && next != ' ' && next != '\t';
  });
  const auto& shape = std::get<JsonShape>(chunk.content);
  if (lines > 0 && !shape.arrays) return lines;
  if (shape.header) return std::max(lines, estimate_count(chunk.text, '['));
  // An array of plain values has commas, but next to no keys.
  const std::size_t commas = estimate_count(chunk.text, ',');
  const std::size_t keyless = commas - std::min(commas, estimate_count(chunk.text, ':'));
  return std::max({lines, estimate_count(chunk.text, '{'), keyless});
}

std::optional<Cut> find_json_cut(const Chunk& chunk, std::size_t records, const Limits& limits) {
  if (estimate_json_records(chunk) <= records) return std::nullopt;
  JsonFramer framer(chunk.text, std::get<JsonShape>(chunk.content), limits.max_nesting,
                    /*complete=*/true);
  std::size_t taken = 0;
  while (taken < records && framer.seek() && framer.take()) ++taken;
  const Cut cut{.bytes = framer.position(), .records = taken, .json = framer.layout()};
  return taken == records && framer.seek() ? std::optional(cut) : std::nullopt;
}

std::optional<Cut> find_csv_cut(const Chunk& chunk, std::size_t records,
                                const CsvDialect& dialect) {
  const std::string_view text = chunk.text;
  const std::size_t lines = estimate_count(text, chunk.line_end);
  if (lines <= records) return std::nullopt;
  for (std::size_t size = (text.size() * records / lines) + 1; size < text.size(); size *= 2) {
    const std::size_t boundary = last_csv_boundary(text.substr(0, size), dialect);
    if (boundary > 0) return Cut{.bytes = boundary};
  }
  return std::nullopt;
}

std::optional<Cut> find_cut(const Chunk& chunk, std::size_t records, const Limits& limits) {
  if (chunk.text.size() <= records) return std::nullopt;
  const auto* csv = std::get_if<std::shared_ptr<const CsvShape>>(&chunk.content);
  return csv != nullptr ? find_csv_cut(chunk, records, (*csv)->dialect)
                        : find_json_cut(chunk, records, limits);
}

}  // namespace

std::size_t max_part_records(std::size_t columns) {
  constexpr std::size_t kDeadletterBytes = 256;
  const std::size_t record_bytes = std::max((columns + 1) * sizeof(std::int64_t), kDeadletterBytes);
  return std::max<std::size_t>(1, kMaxPartBytes / record_bytes);
}

std::optional<Chunk> cut_front(Chunk& chunk, std::size_t records, const Limits& limits) {
  const std::optional<Cut> cut = find_cut(chunk, records, limits);
  // A few records by themselves could all lack a field, and so pass for a fault of the config.
  if (!cut || chunk.text.size() - cut->bytes < cut->bytes / 4) return std::nullopt;
  Chunk front = chunk;
  front.text = chunk.text.substr(0, cut->bytes);
  chunk.text.remove_prefix(cut->bytes);
  chunk.outer_rows.clear();
  chunk.offset += std::ssize(front.text);
  chunk.first_line += count_lines(front.text, chunk.line_end);
  if (std::holds_alternative<JsonShape>(chunk.content)) chunk.content = cut->json;
  if (!chunk.row_numbers.empty()) {
    chunk.row_numbers.assign_range(std::span(front.row_numbers).subspan(cut->records));
    front.row_numbers.resize(cut->records);
  }
  return front;
}

}  // namespace skippr

#include "engine/ingest/chunk_parts.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include <arrow/record_batch.h>

#include "decode/formats/csv/scanner.h"
#include "decode/formats/json_framer.h"
#include "decode/vectors/blocks.h"
#include "engine/ingest/pending.h"

namespace skippr {
namespace {

/// Where a chunk can be divided.
struct Cut {
  std::size_t bytes = 0;
  /// For JSON: the records before it, and the state there.
  std::size_t records = 0;
  JsonShape json;
};

/// About how many bytes `find` has a bit for, going by blocks that are spread over the text.
std::size_t estimate(std::string_view text, auto find) {
  constexpr std::size_t kBlocks = 64;
  const std::size_t stride = std::max(text.size() / kBlocks, blocks::kSize);
  text.remove_suffix(text.empty() ? 0 : 1);  // No record begins after the last byte.
  std::size_t count = 0;
  blocks::Block last;
  for (std::size_t start = 0; start < text.size(); start += stride) {
    count += std::popcount(find(blocks::first_of(text.substr(start), last)));
  }
  return count * stride / blocks::kSize;
}

std::size_t estimate_count(std::string_view text, char mark) {
  return estimate(text, [&](const char* block) { return blocks::Sse2::find(block, mark); });
}

/// It may be far too high, but hardly too low.
std::size_t estimate_json_records(const Chunk& chunk) {
  const std::size_t lines = estimate(chunk.text, [&](const char* block) {
    // A line that is indented starts no record. One that begins after the block may be, so it does
    // not count: text that is all indented must have no lines.
    const auto find = [&](char mark) { return blocks::Sse2::find(block, mark); };
    return find(chunk.line_end) & (~(find(' ') | find('\t')) >> 1);
  });
  const auto& shape = std::get<JsonShape>(chunk.content);
  if (lines > 0 && !shape.arrays) return lines;
  if (shape.header) return std::max(lines, estimate_count(chunk.text, '['));
  if (!shape.arrays) return estimate_count(chunk.text, '{');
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

std::size_t estimate_records(const Chunk& chunk) {
  if (const auto* rows = std::get_if<Rows>(&chunk.content)) return (*rows)->num_rows();
  return std::holds_alternative<JsonShape>(chunk.content)
             ? estimate_json_records(chunk)
             : estimate_count(chunk.text, chunk.line_end);
}

std::size_t memory_with_overhead(const Chunk& chunk) {
  constexpr std::size_t kChunkOverheadBytes = 2 << 10;
  constexpr std::size_t kColumnOverheadBytes = 256;
  std::size_t columns = 0;
  if (const auto* rows = std::get_if<Rows>(&chunk.content)) {
    columns = (*rows)->num_columns();
  } else if (const auto* json = std::get_if<JsonShape>(&chunk.content)) {
    columns = json->header ? json->header->size() : 0;
  } else {
    columns = std::get<std::shared_ptr<const CsvShape>>(chunk.content)->columns.size();
  }
  return size_of(chunk) + kChunkOverheadBytes + (columns * kColumnOverheadBytes);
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

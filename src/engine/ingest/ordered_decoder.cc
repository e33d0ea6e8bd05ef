#include "engine/ingest/ordered_decoder.h"

#include <algorithm>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "engine/files/feed.h"
#include "io/thread_pool.h"

namespace skippr {
namespace {

/// A chunk is kept from decoding to more than this many times `chunk_bytes`.
constexpr std::size_t kMaxExpansion = 4;
constexpr std::size_t kStepsPerThread = 64;
constexpr std::int64_t kMemoryShare = 4;

std::size_t scaled_chunk(std::size_t configured, double expansion) {
  const double share = std::min(1.0, kMaxExpansion / expansion);
  return std::max<std::size_t>(1,
                               static_cast<std::size_t>(static_cast<double>(configured) * share));
}

/// Columns are dense, so short records in a wide table take far more room than their text.
double worst_expansion(const Schemas& schemas) {
  constexpr double kShortRecordBytes = 16;
  std::size_t leaves = 1;
  for (const auto& [name, schema] : schemas) leaves = std::max(leaves, schema->root.leaf_count());
  return static_cast<double>(leaves * sizeof(std::int64_t)) / kShortRecordBytes;
}

/// Nothing if there was no guess, or it failed, which may be a stale schema's doing.
std::optional<DecodedChunk> take(std::future<DecodedChunk>& guess) try {
  return guess.valid() ? std::optional(guess.get()) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

OrderedDecoder::OrderedDecoder(const Pipeline& pipeline, ThreadPool& pool,
                               const Committer& committer, std::size_t least_parallel_bytes)
    : pipeline_(pipeline),
      pool_(pool),
      committer_(committer),
      least_parallel_bytes_(least_parallel_bytes),
      chunk_bytes_(
          scaled_chunk(pipeline.settings.chunk_bytes, worst_expansion(*committer.schemas()))) {}

OrderedDecoder::~OrderedDecoder() {
  // Their tasks refer to the steps and the rules.
  for (const Step& step : steps_) {
    if (step.guess.valid()) step.guess.wait();
  }
}

void OrderedDecoder::decode(SourceFile file, Chunk chunk, Turn turn) {
  const auto bytes = static_cast<std::size_t>(size_of(chunk));
  enqueue({std::move(turn), bytes, std::move(file), std::move(chunk)});
}

void OrderedDecoder::then(std::function<void()> action, std::size_t bytes) {
  if (steps_.empty() && !is_paused_) {
    action();
  } else {
    enqueue({[run = std::move(action)](const auto&...) { run(); }, bytes});
  }
}

void OrderedDecoder::drain() {
  while (!steps_.empty()) take_front();
}

void OrderedDecoder::resume() {
  is_paused_ = false;
  for (Step& step : steps_) start(step);
  stay_within_budget();
}

void OrderedDecoder::enqueue(Step step) {
  bytes_ += step.bytes;
  weight_ += weight_of(step);
  Step& queued = steps_.emplace_back(std::move(step));
  if (is_paused_) return;
  start(queued);
  stay_within_budget();
}

void OrderedDecoder::start(Step& step) {
  if (!step.chunk || step.bytes < least_parallel_bytes_ || step.guess.valid()) return;
  step.discards = committer_.discards();
  step.guess = pool_.submit([this, &step, schemas = committer_.schemas()] {
    return decode_chunk(*step.chunk, step.file.stream, *schemas, pipeline_.rules);
  });
}

/// Typed rows do not grow when they are decoded, so a large batch need not keep the others waiting.
std::size_t OrderedDecoder::weight_of(const Step& step) const {
  const bool is_typed = step.chunk && std::holds_alternative<Rows>(step.chunk->content);
  return is_typed ? std::min(step.bytes, pipeline_.settings.chunk_bytes) : step.bytes;
}

void OrderedDecoder::stay_within_budget() {
  const auto threads = static_cast<std::size_t>(pool_.size());
  while (!steps_.empty() &&
         (weight_ >= ((2 * threads) + 2) * chunk_bytes_ ||
          steps_.size() >= kStepsPerThread * threads ||
          std::cmp_greater_equal(bytes_, pipeline_.settings.memory_limit / kMemoryShare))) {
    take_front();
  }
}

void OrderedDecoder::take_front() {
  Step& step = steps_.front();
  const Chunk none;
  step.turn(step.file, step.chunk ? *step.chunk : none, [&] { return finish(step); });
  if (step.guess.valid()) step.guess.wait();
  bytes_ -= step.bytes;
  weight_ -= weight_of(step);
  steps_.pop_front();
}

DecodedChunk OrderedDecoder::finish(Step& step) {
  std::optional<DecodedChunk> decoded = take(step.guess);
  if (!decoded || step.discards != committer_.discards() || !committer_.accepts(*decoded)) {
    try {
      decoded = decode_chunk(*step.chunk, step.file.stream, *committer_.schemas(), pipeline_.rules);
    } catch (const Error& error) {
      throw error.at(display_name(step.file));
    }
  }
  note_expansion(*step.chunk, *decoded);
  return *std::move(decoded);
}

void OrderedDecoder::note_expansion(const Chunk& chunk, const DecodedChunk& decoded) {
  // A short chunk, such as a file's last, says little about the next.
  if (chunk.text.size() <= chunk_bytes_ / 2) return;
  std::int64_t bytes = 1;
  for (const auto& [name, table] : decoded.tables) {
    for (const Rows& batch : table.batches) bytes += arrow::util::TotalBufferSize(*batch);
  }
  chunk_bytes_ = scaled_chunk(pipeline_.settings.chunk_bytes,
                              static_cast<double>(bytes) / static_cast<double>(chunk.text.size()));
}

}  // namespace skippr

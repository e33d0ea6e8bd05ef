#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <optional>

#include "engine/ingest/committer.h"

namespace skippr {

/// Decodes chunks in parallel, and gives each its turn in the order in which they came.
///
/// Decoding ahead is a guess, since the schemas may change before the turn comes. A guess that no
/// longer holds is made again. Turns run on the calling thread, inside any call that queues or
/// drains, and so keep the queue within its share of memory.
class OrderedDecoder {
 public:
  /// Gives the chunk as the committer can take it now, or throws what is wrong with it.
  using Decode = std::function<DecodedChunk()>;
  /// It need not call `decode`, and may do so once.
  using Turn = std::function<void(const SourceFile&, const Chunk&, const Decode& decode)>;

  /// For chunks that may each be one record, which is decoded sooner than handed to another thread.
  static constexpr std::size_t kLeastParallelBytes = 32 << 10;

  /// Chunks below `least_parallel_bytes` are decoded in their turn. The other arguments must
  /// outlive the decoder.
  OrderedDecoder(const Pipeline& pipeline, ThreadPool& pool, const Committer& committer,
                 std::size_t least_parallel_bytes = 0);
  OrderedDecoder(const OrderedDecoder&) = delete;
  OrderedDecoder& operator=(const OrderedDecoder&) = delete;
  ~OrderedDecoder();

  void decode(SourceFile file, Chunk chunk, Turn turn);

  /// Runs `action`, which holds about `bytes` of memory, after the turns so far.
  void then(std::function<void()> action, std::size_t bytes = 0);

  /// Runs every turn. It must not be paused.
  void drain();

  /// Until resume(), the queue only grows and nothing is decoded, so the schemas can still be set.
  void pause() { is_paused_ = true; }
  void resume();

  std::size_t queued_bytes() const { return bytes_; }
  std::size_t queued_steps() const { return steps_.size(); }

  /// A size for the next chunk that keeps its columns to a few times the configured size.
  std::size_t chunk_bytes() const { return chunk_bytes_; }

 private:
  struct Step {
    Turn turn;
    std::size_t bytes = 0;
    SourceFile file;
    std::optional<Chunk> chunk;
    std::future<DecodedChunk> guess;
    /// Committer::discards() when the guess began.
    std::int64_t discards = 0;
  };

  void enqueue(Step step);
  void start(Step& step);
  void stay_within_budget();
  void take_front();
  DecodedChunk finish(Step& step);
  std::size_t weight_of(const Step& step) const;
  void note_expansion(const Chunk& chunk, const DecodedChunk& decoded);

  const Pipeline& pipeline_;
  ThreadPool& pool_;
  const Committer& committer_;
  std::size_t least_parallel_bytes_;
  std::size_t chunk_bytes_;
  std::deque<Step> steps_;
  std::size_t bytes_ = 0;
  std::size_t weight_ = 0;
  bool is_paused_ = false;
};

}  // namespace skippr

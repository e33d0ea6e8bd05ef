#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/ingest/committer.h"

namespace skippr {

/// decode_chunk(), with the file's name in what it throws.
DecodedChunk decode_chunk_of(const SourceFile& file, const Chunk& chunk, const Schemas& schemas,
                             const DecodeRules& rules);

/// Decodes chunks in parallel, and gives each its turn in the order in which they came.
///
/// Decoding ahead is a guess, since the schemas may change before the turn comes. A guess that no
/// longer holds is made again. The caller takes the turns, and keeps the queue within its share of
/// memory by adding nothing while it is full.
class OrderedDecoder {
 public:
  struct Turn {
    const SourceFile& file;
    /// The chunk that was added, or the next part of it.
    const Chunk& chunk;
    /// No other part of that chunk follows.
    bool is_last = true;
    /// Gives `chunk` as the committer can take it now, or throws what is wrong with it. It need not
    /// be called, and may be once.
    std::function<DecodedChunk()> decode;
  };
  using OnTurn = std::function<void(const Turn&)>;

  /// The same for chunks that are decoded together.
  struct JointTurn {
    std::span<const Chunk> chunks;
    /// Gives what decode_together() does, or nothing if one of the chunks is at fault.
    std::function<std::optional<std::vector<DecodedChunk>>()> decode;
  };

  /// For chunks that may each be one record, which is decoded sooner than handed to another thread.
  static constexpr std::size_t kLeastParallelBytes = 32 << 10;

  /// Chunks below `least_parallel_bytes` are decoded in their turn. The other arguments must
  /// outlive the decoder.
  OrderedDecoder(const Pipeline& pipeline, ThreadPool& pool, const Committer& committer,
                 std::size_t least_parallel_bytes = 0);
  OrderedDecoder(const OrderedDecoder&) = delete;
  OrderedDecoder& operator=(const OrderedDecoder&) = delete;
  ~OrderedDecoder();

  /// A chunk that might take too much memory once it is decoded has a turn for each of its parts.
  void add(SourceFile file, Chunk chunk, OnTurn on_turn);

  /// The same with one turn, whatever it takes.
  void add_whole(SourceFile file, Chunk chunk, OnTurn on_turn);

  /// The same for several chunks of `stream`. They should have at most max_records() in all.
  void add_together(std::string stream, std::vector<Chunk> chunks,
                    std::function<void(const JointTurn&)> on_turn);

  /// Runs `action`, which holds about `bytes` of memory, after the turns so far: at once if there
  /// are none and it is not paused, or else as a turn of its own.
  void then(std::function<void()> action, std::size_t bytes = 0);

  bool is_full() const { return !is_paused_ && !has_room(); }
  bool is_empty() const { return queued_steps() == 0; }

  /// Runs the next turn. It must be neither empty nor paused.
  void take_turn();

  /// Until resume(), the queue only grows and nothing is decoded, so the schemas can still be set.
  void pause() { is_paused_ = true; }
  void resume();

  std::size_t queued_bytes() const { return bytes_; }
  std::size_t queued_steps() const { return started_.size() + waiting_.size(); }

  /// A size for the next chunk that keeps its columns to a few times the configured size.
  std::size_t chunk_bytes() const { return chunk_bytes_; }

  /// How many records of `stream` may be decoded at once, if memory is to stay bounded.
  std::size_t max_records(const std::string& stream) const;

 private:
  struct Step {
    std::function<void(Step&)> on_turn;
    std::size_t bytes = 0;
    SourceFile file;
    std::vector<Chunk> chunks;
    bool is_divisible = false;
    /// False for a part that has been cut off the front of a chunk.
    bool is_last = true;
    std::future<std::vector<DecodedChunk>> guess;
    /// Committer::discards() when the guess began.
    std::int64_t discards = 0;
    /// weight_of() it when it started.
    std::size_t weight = 0;
  };

  Step step_for(SourceFile file, Chunk chunk, OnTurn on_turn);
  void enqueue(Step step);
  bool has_room() const;
  void start_waiting();
  Step next_to_start();
  std::vector<DecodedChunk> finish(Step& step);
  std::size_t weight_of(const Step& step) const;
  static std::size_t memory_of(const Step& step);
  void note_expansion(std::span<const Chunk> chunks, std::span<const DecodedChunk> decoded);

  const LoadSettings& settings_;
  ThreadPool& pool_;
  const Committer& committer_;
  std::size_t least_parallel_bytes_;
  std::size_t chunk_bytes_;
  /// The queue is the started steps, and then those that wait for room or for resume().
  std::deque<Step> started_;
  std::deque<Step> waiting_;
  std::size_t bytes_ = 0;
  // Of the started steps.
  std::size_t weight_ = 0;
  std::size_t memory_ = 0;
  bool is_paused_ = false;
};

}  // namespace skippr

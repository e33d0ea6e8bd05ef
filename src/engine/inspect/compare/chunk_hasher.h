#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "decode/router.h"
#include "engine/inspect/compare/row_hasher.h"

namespace skippr {

class ThreadPool;

struct HashedRows {
  Rows rows;
  std::vector<RowDigest> digests;
};

/// What the pipeline's rules make of some of a source's records.
struct HashedChunk {
  std::uint32_t origin = 0;
  /// By table. One that has no hasher gets no digests.
  std::map<std::string, std::vector<HashedRows>> tables;
  std::vector<Deadletter> deadletters;
  /// Set if a sync would have stopped at one of them.
  std::optional<Error> error;
};

/// How records become rows, and those digests.
struct HashingRules {
  DecodeRules rules;
  Schemas schemas;
  std::map<std::string, RowHasher> hashers;
};

/// Decodes and hashes chunks in parallel, each under the stored schemas whatever came before it.
class ChunkHasher {
 public:
  /// It gets the chunks in order, inside add() and finish().
  using Take = std::function<void(HashedChunk)>;

  /// `rules` and `pool` must outlive it.
  ChunkHasher(const HashingRules& rules, ThreadPool& pool, Take take);
  ChunkHasher(const ChunkHasher&) = delete;
  ChunkHasher& operator=(const ChunkHasher&) = delete;
  ~ChunkHasher();

  void add(std::string stream, Chunk chunk, std::uint32_t origin);
  void finish();

 private:
  void take_oldest();

  const HashingRules& rules_;
  ThreadPool& pool_;
  Take take_;
  std::deque<std::future<HashedChunk>> running_;
};

}  // namespace skippr

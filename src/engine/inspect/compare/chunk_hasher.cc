#include "engine/inspect/compare/chunk_hasher.h"

#include <algorithm>
#include <utility>

#include "decode/decoder.h"
#include "io/shredded.h"
#include "io/thread_pool.h"

namespace skippr {
namespace {

/// It bounds the memory, and one reader keeps no more threads busy.
constexpr int kMostChunks = 8;

HashedChunk hash_chunk(const std::string& stream, const Chunk& chunk, std::uint32_t origin,
                       const HashingRules& rules) try {
  DecodedChunk decoded = decode_chunk(chunk, stream, rules.schemas, rules.rules);
  HashedChunk hashed{.origin = origin, .deadletters = std::move(decoded.routing.deadletters)};
  for (const auto& [name, table] : decoded.tables) {
    const auto hasher = rules.hashers.find(name);
    for (const Rows& batch : table.batches) {
      HashedRows& rows = hashed.tables[name].emplace_back(assemble(*batch));
      if (hasher != rules.hashers.end()) rows.digests = hasher->second.digest(*rows.rows);
      for (RowDigest& digest : rows.digests) digest.origin = origin;
    }
  }
  return hashed;
} catch (const Error& error) {
  return {.origin = origin, .error = error};
}

}  // namespace

ChunkHasher::ChunkHasher(const HashingRules& rules, ThreadPool& pool, Take take)
    : rules_(rules), pool_(pool), take_(std::move(take)) {}

ChunkHasher::~ChunkHasher() {
  for (const auto& task : running_) task.wait();
}

void ChunkHasher::add(std::string stream, Chunk chunk, std::uint32_t origin) {
  running_.push_back(pool_.submit([this, name = std::move(stream), own = std::move(chunk), origin] {
    return hash_chunk(name, own, origin, rules_);
  }));
  if (std::ssize(running_) > std::min(2 * pool_.size(), kMostChunks)) take_oldest();
}

void ChunkHasher::finish() {
  while (!running_.empty()) take_oldest();
}

void ChunkHasher::take_oldest() {
  std::future<HashedChunk> oldest = std::move(running_.front());
  running_.pop_front();
  take_(oldest.get());
}

}  // namespace skippr

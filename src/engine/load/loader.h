#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <span>
#include <vector>

#include "engine/load/committer.h"
#include "engine/load/feed.h"
#include "io/thread_pool.h"

namespace skippr {

/// Moves files into a Committer. The calling thread reads and cuts them, the pool decodes a few
/// chunks ahead under the schemas known so far, and the results are taken in source order.
class Loader {
 public:
  /// All the arguments must outlive the loader. `part` is as in Feed.
  Loader(const Pipeline& pipeline, std::span<const SourceFile> files, const SourcePositions& ledger,
         ThreadPool& pool, Committer& committer, const RunHooks& hooks,
         const FilePart* part = nullptr);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Settles every file that can be loaded, and notes in `report` those that cannot.
  void run(SyncReport& report);

 private:
  struct Step {
    Piece piece;
    std::future<DecodedChunk> decoded;
    /// The count of discards when its decoding began.
    int discards = 0;
  };

  /// What is known of the file whose pieces are being taken.
  struct FileState {
    const SourceFile* file = nullptr;
    bool failed = false;
    bool any_parsed = false;
    std::int64_t records = 0;
    /// Why its first record was rejected.
    std::string first_fault;
  };

  void read_ahead();
  void take(Step& step, SyncReport& report);
  void take_chunk(Step& step);
  bool try_to_add(DecodedChunk decoded, const Piece& piece);
  void settle(const Piece& piece);
  void fail_file(const Error& error, SyncReport& report);
  void warn(const Piece& piece);

  const Pipeline& pipeline_;
  const SourcePositions& ledger_;
  ThreadPool& pool_;
  Committer& committer_;
  const RunHooks& hooks_;
  Feed feed_;

  std::deque<Step> steps_;
  std::size_t bytes_ahead_ = 0;
  std::size_t chunk_bytes_;
  int discards_ = 0;
  FileState current_;
  Progress progress_;
  std::int64_t bytes_before_file_ = 0;
  std::map<std::string, int> warnings_given_;
};

}  // namespace skippr

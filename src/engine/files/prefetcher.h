#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "engine/files/piece_reader.h"

namespace skippr {

/// Has small files decompressed, sniffed and cut on a pool's threads, ahead of their turn.
///
/// The calling thread copies each into memory first. So a source is read by one thread and in
/// order, as buckets and archives need. For that, too, it never looks past a large file.
class Prefetcher {
 public:
  /// The arguments must outlive it.
  Prefetcher(const FeedContext& context, std::span<const SourceFile> files, ThreadPool& pool,
             const LoadSettings& settings);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// The reader of `file`, whatever its size. Files are taken in order, but some may be left out.
  /// The reader before must be done with.
  std::unique_ptr<PieceReader> take(const SourceFile& file, std::size_t chunk_bytes);

 private:
  /// Consecutive files, for one task.
  struct Batch {
    std::deque<std::unique_ptr<PieceReader>> readers;
    /// Its last file is not in memory, and is no part of the task.
    bool ends_at_source = false;
    /// Batch::read(), until that has been waited for.
    std::future<double> task;

    double read(std::size_t chunk_bytes, std::size_t memory);
  };

  void start_batch(std::size_t chunk_bytes);
  void fetch_into(Batch& batch);
  bool is_small(const SourceFile& file) const;

  const FeedContext& context_;
  /// Those that are in no batch yet.
  std::span<const SourceFile> files_;
  ThreadPool& pool_;
  /// About what a batch should take once it has been read.
  std::size_t batch_bytes_;
  std::size_t max_batches_;
  std::deque<Batch> batches_;
  std::size_t fetched_files_ = 0;
  /// What a stored byte took once it had been read, in the last batch that ended.
  double expansion_ = 1;
};

}  // namespace skippr

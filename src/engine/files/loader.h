#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "engine/files/feed.h"
#include "engine/ingest/committer.h"
#include "engine/ingest/ordered_decoder.h"

namespace skippr {

/// Moves files into a Committer. The calling thread reads them and cuts them into chunks.
class Loader {
 public:
  /// All the arguments must outlive the loader. `starts` and `part` are as in Feed.
  Loader(const Pipeline& pipeline, std::span<const SourceFile> files, const SourcePositions& starts,
         ThreadPool& pool, Committer& committer, const RunHooks& hooks,
         const FilePart* part = nullptr);

  /// Reads one chunk, or gives one to the committer. False once every file has been settled, or
  /// noted in `report` as one that cannot be loaded. `report` must be the same each time.
  bool step(SyncReport& report);

  const std::vector<std::int64_t>& failed_files() const { return failed_; }

  /// Takes every step, for a caller with nothing to do between them. Returns failed_files().
  std::vector<std::int64_t> run(SyncReport& report);

 private:
  /// What is known of the file whose pieces are being taken.
  struct FileState {
    const SourceFile* file = nullptr;
    bool failed = false;
    bool any_parsed = false;
    std::int64_t records = 0;
    /// Why its first record was rejected.
    std::string first_fault;
  };

  void enqueue(Piece next, SyncReport& report);
  void take(Piece& piece, const OrderedDecoder::Turn* turn, SyncReport& report);
  void add(const OrderedDecoder::Turn& turn, const Piece& piece);
  void end_file(const Piece& piece, SyncReport& report);
  void settle(const Piece& piece);
  void fail_file(const Error& error, SyncReport& report);
  void abandon_file();
  void warn(Piece& piece);
  void log_repeated_warnings() const;

  const Pipeline& pipeline_;
  Committer& committer_;
  const RunHooks& hooks_;
  Feed feed_;
  FileState current_;
  std::vector<std::int64_t> failed_;
  Progress progress_;
  std::int64_t bytes_before_file_ = 0;
  std::map<std::string, int> warnings_given_;
  OrderedDecoder decoder_;
};

}  // namespace skippr

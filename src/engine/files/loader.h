#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/files/feed.h"
#include "engine/files/file_bundle.h"
#include "engine/files/file_judge.h"
#include "engine/ingest/committer.h"
#include "engine/ingest/ordered_decoder.h"

namespace skippr {

/// Moves files into a Committer. The calling thread reads large ones and cuts them into chunks.
/// Small ones are prefetched, and bundled where their table allows.
class Loader {
 public:
  /// All the arguments must outlive the loader. `starts` and `part` are as in Feed.
  Loader(const Pipeline& pipeline, std::span<const SourceFile> files, const SourcePositions& starts,
         ThreadPool& pool, Committer& committer, const RunHooks& hooks,
         const FilePart* part = nullptr);

  /// Reads one chunk, or gives one or a bundle to the committer. False once every file has been
  /// settled, or noted in `report` as one that cannot be loaded. `report` must be the same each
  /// time.
  bool step(SyncReport& report);

  const std::vector<std::int64_t>& failed_files() const { return failed_; }

  /// Of the last file. With a `part`, it is for the caller to tell of them.
  const LeftOut& left_out() const { return judge_.left_out(); }

  /// Takes every step, for a caller with nothing to do between them. Returns failed_files().
  std::vector<std::int64_t> run(SyncReport& report);

 private:
  bool try_to_bundle(Piece& first, SyncReport& report);
  FileBundle::Room room_for_bundle(const std::string& stream) const;
  void enqueue_bundle(SyncReport& report);
  void take_bundle(FileBundle& bundle, const OrderedDecoder::JointTurn& turn, SyncReport& report);
  std::optional<std::vector<DecodedChunk>> decode_if_sound(const FileBundle& bundle,
                                                           const OrderedDecoder::JointTurn& turn);
  void add_bundle(FileBundle& bundle, std::span<const Chunk> chunks,
                  std::vector<DecodedChunk> decoded, SyncReport& report);

  void enqueue(Piece next, SyncReport& report);
  void begin_file(const SourceFile& file);
  void pass_on_warnings(Piece& piece);
  void tell_of_progress(std::int64_t file_bytes);
  void take(Piece& piece, const OrderedDecoder::Turn* turn, SyncReport& report);
  void add(const OrderedDecoder::Turn& turn, const Piece& piece);
  void end_file(const Piece& piece, SyncReport& report);
  void settle(const Piece& piece);
  void fail_file(const Error& error, SyncReport& report);
  void abandon_file();
  void warn(const std::string& topic, const std::string& warning);
  void tell_of(const LeftOut& left_out);
  void log_repeated_warnings() const;

  const Pipeline& pipeline_;
  Committer& committer_;
  const RunHooks& hooks_;
  Feed feed_;
  FileJudge judge_;
  /// The file whose pieces are being taken.
  const SourceFile* current_ = nullptr;
  bool has_failed_ = false;
  bool reads_part_;
  std::vector<std::int64_t> failed_;
  Progress progress_;
  std::int64_t bytes_before_file_ = 0;
  std::map<std::string, int> warnings_given_;
  /// The files that have been read since the last step went to the decoder.
  std::optional<FileBundle> bundle_;
  OrderedDecoder decoder_;
};

}  // namespace skippr

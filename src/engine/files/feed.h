#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "connector/source.h"
#include "decode/input/file_reader.h"
#include "engine/files/file_record.h"
#include "sources/common/file_path.h"
#include "wal/journal.h"

namespace skippr {

class PieceReader;
class Prefetcher;
class ThreadPool;
struct LoadSettings;

/// One step through a file. Every file ends with a piece that has no chunk.
struct Piece {
  const SourceFile* file = nullptr;
  std::optional<Chunk> chunk;
  /// Set on the last piece of a file that could not be read.
  std::optional<Error> error;
  /// What the journal may say once this piece is committed, if a later run could go on from there.
  std::optional<SourcePosition> position;
  /// It has the file's only chunk, and the next piece, which is ready, ends the file in good order.
  bool is_whole_file = false;
  /// An earlier run consumed the start of the file.
  bool resumed = false;
  /// As in FileReader.
  bool is_divisible = false;
  bool is_waiting = false;
  /// How much of the stored file has been read.
  std::int64_t file_bytes = 0;
  std::vector<std::string> warnings;
};

/// A stretch of a large file, which an earlier reading has marked out.
struct FilePart {
  TextRange range;
  /// Of its text.
  std::uint64_t checksum = 0;
  /// What the journal may say once it is committed.
  SourcePosition position;
  /// Other records of the file come before it.
  bool resumed = false;
  bool is_last = false;
};

/// Those of `files` that the journal does not know to be fully read, and those with a fault.
std::vector<SourceFile> unread_files(std::vector<SourceFile> files,
                                     const SourcePositions& positions);

/// A reader of `stored`, which is what Source::open() gave for `file`, or a copy of that. `options`
/// must outlive it.
std::unique_ptr<FileReader> open_reader(std::shared_ptr<arrow::io::RandomAccessFile> stored,
                                        const SourceFile& file, const ReadOptions& options,
                                        const Limits& limits, const std::stop_token& stop);

/// A reader of all that `file` has now. `options` must outlive it.
std::unique_ptr<FileReader> open_reader(Source& source, const SourceFile& file,
                                        const ReadOptions& options, const Limits& limits,
                                        const std::stop_token& stop);

/// A reader of `file` that leaves alone what a writer has yet to finish. The arguments must outlive
/// it.
std::unique_ptr<FileReader> open_reader(Source& source, const SourceFile& file,
                                        const Limits& limits, const std::stop_token& stop);

/// What to tell the user if it does.
inline constexpr const char* kWaitsForWriter =
    "the file is still being written, so its unfinished end waits for a later sync";

/// The failure that it is instead, if the file was to replace its earlier rows.
Error still_being_rewritten(const SourceFile& file);

/// What the files of a Feed have in common.
struct FeedContext {
  Source& source;
  /// Where to go on in each file.
  const SourcePositions& starts;
  const Limits& limits;
  std::stop_token stop;
};

/// Reads files in turn, each from where `starts` says, and cuts them into chunks.
class Feed {
 public:
  /// All the arguments must outlive the feed. With a `part`, it reads only that of its one file,
  /// and gives a position only at the end.
  Feed(Source& source, std::span<const SourceFile> files, const SourcePositions& starts,
       const Limits& limits, std::stop_token stop, const FilePart* part = nullptr);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  /// Has small files read ahead of their turn on `pool`, which must outlive the feed. Call it
  /// first.
  void prefetch_on(ThreadPool& pool, const LoadSettings& settings);

  /// Nothing once all files have ended. A fault in one file ends only that file.
  std::optional<Piece> next(std::size_t chunk_bytes);

  /// Moves on to the next file if `file` is still being read.
  void abandon(const SourceFile* file);

 private:
  FeedContext context_;
  std::span<const SourceFile> files_;
  const FilePart* part_;
  /// May be null.
  std::unique_ptr<Prefetcher> prefetcher_;
  /// Of the first of `files_`, once its turn has come.
  std::unique_ptr<PieceReader> reader_;
};

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/checksum.h"
#include "base/error.h"
#include "connector/source.h"
#include "decode/input/file_reader.h"
#include "wal/journal.h"

namespace skippr {

/// One step through a file. Every file ends with a piece that has no chunk.
struct Piece {
  const SourceFile* file = nullptr;
  std::optional<Chunk> chunk;
  /// Set on the last piece of a file that could not be read.
  std::optional<Error> error;
  /// What the ledger may say once this piece is committed, if a later run could go on from there.
  std::optional<SourcePosition> position;
  /// An earlier run consumed the start of the file.
  bool resumed = false;
  /// See FileReader::is_divisible().
  bool is_divisible = false;
  /// How much of the stored file has been read.
  std::int64_t file_bytes = 0;
  std::vector<std::string> warnings;
};

/// A stretch of a large file, which an earlier reading has marked out.
struct FilePart {
  TextRange range;
  /// Of its text.
  std::uint64_t checksum = 0;
  /// What the ledger may say once it is committed.
  SourcePosition position;
  /// Other records of the file come before it.
  bool resumed = false;
  bool is_last = false;
};

/// Those of `files` that the ledger does not know to be fully read.
std::vector<SourceFile> unread_files(std::vector<SourceFile> files, const SourcePositions& ledger);

/// Whether the file holds just what the ledger says was read, whatever its version. It reads the
/// file to tell.
bool is_fully_read(Source& source, const SourceFile& file, const SourcePositions& ledger,
                   const Limits& limits, const std::stop_token& stop);

/// Reads files in turn, each from where the ledger says, and cuts them into chunks.
class Feed {
 public:
  /// All the arguments must outlive the feed. With a `part`, it reads only that of its one file,
  /// and gives a position only at the end.
  Feed(Source& source, std::span<const SourceFile> files, const SourcePositions& ledger,
       const Limits& limits, std::stop_token stop, const FilePart* part = nullptr);

  /// Nothing once all files have ended. A fault in one file ends only that file.
  std::optional<Piece> next(std::size_t chunk_bytes);

  /// Moves on to the next file if `file` is still being read.
  void abandon(const SourceFile* file);

 private:
  void open(Piece& piece);
  void read(Piece& piece, std::size_t chunk_bytes);
  void read_part(Piece& piece, std::size_t chunk_bytes);

  Source& source_;
  std::span<const SourceFile> files_;
  const SourcePositions& ledger_;
  const Limits& limits_;
  std::stop_token stop_;
  /// Of the first of `files_`, once it is open.
  std::unique_ptr<FileReader> reader_;
  bool resumed_ = false;
  const FilePart* part_;
  Checksum part_checksum_;
};

/// A file's URI as people know it: a local one as its path.
std::string display_name(const SourceFile& file);

}  // namespace skippr

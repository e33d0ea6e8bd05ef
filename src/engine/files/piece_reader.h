#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/checksum.h"
#include "engine/files/feed.h"

namespace skippr {

/// Gives the pieces of one file of a Feed. A fault of the file is its last piece, so of all errors
/// only kInterrupted is thrown.
class PieceReader {
 public:
  /// The arguments must outlive the reader. `part` is as in Feed.
  PieceReader(const FeedContext& context, const SourceFile& file, const FilePart* part = nullptr);

  const SourceFile& file() const { return file_; }

  /// Copies the stored file into memory. False if it is not as it was listed, or was written to
  /// meanwhile, and must be read where it is. Call it first, or not at all.
  bool fetch();

  /// Makes pieces for next(), until the file ends or they take `memory` bytes. Returns what they do
  /// take. Text that outgrows a chunk is only decompressed that far, since it may have a record of
  /// any length. It must follow a fetch() that succeeded, and any thread may call it.
  std::size_t read_ahead(std::size_t chunk_bytes, std::size_t memory);

  /// Lets next() use `pool`, on whose threads it may then not be called.
  void work_on(ThreadPool& pool) { pool_ = &pool; }

  /// It may not be called after the last piece.
  Piece next(std::size_t chunk_bytes);

 private:
  void look_up_rules();
  void open();
  bool proves_short(std::size_t bytes);
  Piece read(std::size_t chunk_bytes);
  void read_on(Piece& piece, std::size_t chunk_bytes);
  void read_part(Piece& piece, std::size_t chunk_bytes);
  void require_same_start() const;
  void fail(const Error& error);

  const FeedContext& context_;
  const SourceFile& file_;
  const FilePart* part_;
  ThreadPool* pool_ = nullptr;
  std::optional<Checksum> part_checksum_;
  std::shared_ptr<const Error> fault_;

  // What the source's rules say of the file.
  const ReadOptions* options_ = nullptr;
  std::shared_ptr<const std::vector<PathField>> path_fields_;
  bool is_routed_ = false;

  /// What fetch() made. The source is then asked only whether the file is being written.
  std::shared_ptr<arrow::io::RandomAccessFile> copy_;
  std::unique_ptr<FileReader> reader_;
  FileRecord record_;
  bool resumed_ = false;
  /// Source::last_write() from before it was opened, and whether that has changed since.
  std::string last_write_;
  bool was_written_to_ = false;

  /// What read_ahead() made, the next last.
  std::vector<Piece> ready_;
};

}  // namespace skippr

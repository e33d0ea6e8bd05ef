#include "engine/load/feed.h"

#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"

namespace skippr {
namespace {

std::string to_cursor(const ReadPosition& position) {
  return fmt::format("{} {} {} {:d}", position.bytes, position.checksum, position.unfinished,
                     position.in_array);
}

ReadPosition from_cursor(const std::string& cursor) {
  ReadPosition position;
  if (std::istringstream text(cursor);
      !(text >> position.bytes >> position.checksum >> position.unfinished >> position.in_array)) {
    throw Error(ErrorKind::kCorruptState, "its entry in the journal is damaged",
                "Restore the pipeline's state folder from a backup.");
  }
  return position;
}

}  // namespace

std::vector<SourceFile> unread_files(std::vector<SourceFile> files, const SourcePositions& ledger) {
  std::erase_if(files, [&](const SourceFile& file) {
    const auto known = ledger.find(file.key);
    return known != ledger.end() && !file.version.empty() && known->second.version == file.version;
  });
  return files;
}

bool is_fully_read(Source& source, const SourceFile& file, const SourcePositions& ledger,
                   const Limits& limits, const std::stop_token& stop) {
  const auto known = ledger.find(file.key);
  if (known == ledger.end()) return false;
  try {
    const auto reader = open_file_reader(source.open(file), file.uri, source.rules().read, limits);
    if (file.is_growing) reader->wait_for_line_end();
    return reader->resume(from_cursor(known->second.cursor), stop) && !reader->next(1);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return false;  // Loading it reports the fault.
  }
}

std::string display_name(const SourceFile& file) {
  constexpr std::string_view kLocal = "file://";
  return file.uri.starts_with(kLocal) ? file.key : file.uri;
}

Feed::Feed(Source& source, std::span<const SourceFile> files, const SourcePositions& ledger,
           const Limits& limits, std::stop_token stop, const FilePart* part)
    : source_(source),
      files_(files),
      ledger_(ledger),
      limits_(limits),
      stop_(std::move(stop)),
      part_(part) {
  if (part != nullptr) {
    source_.will_read(files_.front(), part->range.begin, part->range.end);
  } else {
    source_.will_open(files_);
  }
}

std::optional<Piece> Feed::next(std::size_t chunk_bytes) {
  throw_if_stopped(stop_);
  if (files_.empty()) return std::nullopt;
  Piece piece{.file = files_.data()};
  try {
    if (part_ != nullptr) {
      read_part(piece, chunk_bytes);
    } else {
      if (!reader_) open(piece);
      read(piece, chunk_bytes);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    piece = {.file = piece.file, .error = error.at(display_name(*piece.file))};
  }
  if (!piece.chunk) abandon(piece.file);
  return piece;
}

void Feed::abandon(const SourceFile* file) {
  if (files_.empty() || file != files_.data()) return;
  reader_.reset();
  files_ = files_.subspan(1);
}

void Feed::open(Piece& piece) {
  const SourceFile& file = *piece.file;
  const auto start = [&] {
    reader_ = open_file_reader(source_.open(file), file.uri, source_.rules().read, limits_);
    if (file.is_growing) reader_->wait_for_line_end();
  };
  start();
  const auto known = ledger_.find(file.key);
  resumed_ = known != ledger_.end() && reader_->resume(from_cursor(known->second.cursor), stop_);
  if (resumed_) reader_->take_warnings();  // They were given when the file was first read.
  if (resumed_ || known == ledger_.end()) return;
  if (source_.rules().fail_on_change) {
    throw Error(
        ErrorKind::kSource, "the file has changed since it was read, and on_file_change is fail",
        "Put the old content back, or set on_file_change to append to read it again in full.");
  }
  piece.warnings.emplace_back(
      "the file has changed since it was read, so all of it is appended again; to mirror files "
      "that get rewritten, use write_policy: replace_table");
  start();
}

void Feed::read(Piece& piece, std::size_t chunk_bytes) {
  piece.chunk = reader_->next(chunk_bytes);
  piece.resumed = resumed_;
  piece.is_divisible = reader_->is_divisible();
  piece.file_bytes = reader_->file_bytes_read();
  for (std::string& warning : reader_->take_warnings())
    piece.warnings.push_back(std::move(warning));
  const bool resumable = !reader_->is_atomic() && !piece.file->key.empty();
  if (!piece.chunk || resumable) {
    piece.position = {piece.chunk || reader_->is_waiting() ? "" : piece.file->version,
                      to_cursor(reader_->position())};
  }
}

void Feed::read_part(Piece& piece, std::size_t chunk_bytes) {
  const auto require_unchanged = [](bool is_unchanged) {
    if (is_unchanged) return;
    throw Error(ErrorKind::kSource, "the file changed while it was being read",
                "Run again to read what is there now.");
  };
  if (!reader_) {
    const SourceFile& file = *piece.file;
    reader_ = open_file_reader(source_.open(file), file.uri, source_.rules().read, limits_);
    require_unchanged(reader_->confine(part_->range));
  }
  piece.chunk = reader_->next(chunk_bytes);
  piece.resumed = part_->resumed;
  if (piece.chunk) {
    part_checksum_.update(piece.chunk->text);
  } else {
    require_unchanged(part_checksum_.digest() == part_->checksum);
    piece.position = part_->position;
  }
}

}  // namespace skippr

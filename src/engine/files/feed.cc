#include "engine/files/feed.h"

#include <utility>
#include <variant>

#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "sources/common/file_rules.h"

namespace skippr {
namespace {

void require_unchanged(bool is_unchanged) {
  if (!is_unchanged) throw_changed_while_read();
}

}  // namespace

std::vector<SourceFile> unread_files(std::vector<SourceFile> files,
                                     const SourcePositions& positions) {
  std::erase_if(files, [&](const SourceFile& file) {
    if (file.fault) return false;
    const auto known = positions.find(file.key);
    return file.size == 0 || (known != positions.end() && !file.version.empty() &&
                              known->second.version == file.version);
  });
  return files;
}

std::unique_ptr<FileReader> open_reader(Source& source, const SourceFile& file,
                                        const ReadOptions& options, const Limits& limits,
                                        const std::stop_token& stop) {
  InputFile input{.file = source.open(file),
                  .name = file.uri,
                  .options = options,
                  .limits = limits,
                  .stop = stop};
  if (file.packing) {
    input.sheet = file.packing->sheet;
    input.is_packed = !file.packing->members.empty();
  }
  return open_file_reader(input);
}

std::unique_ptr<FileReader> open_reader(Source& source, const SourceFile& file,
                                        const Limits& limits, const std::stop_token& stop) {
  auto reader = open_reader(source, file, source.rules().read_options(file), limits, stop);
  reader->wait_for_record_end([&] { return source.is_being_written(file, stop); });
  return reader;
}

Error still_being_rewritten(const SourceFile& file) {
  return {ErrorKind::kRetryable,
          display_name(file) + ": the file is being rewritten, so its old rows stay for now",
          "Run again once its writer has finished."};
}

Feed::Feed(Source& source, std::span<const SourceFile> files, const SourcePositions& starts,
           const Limits& limits, std::stop_token stop, const FilePart* part)
    : source_(source),
      files_(files),
      starts_(starts),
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
    if (piece.file->fault) {
      piece.error = *piece.file->fault;
    } else if (part_ != nullptr) {
      read_part(piece, chunk_bytes);
    } else {
      if (!reader_) open(*piece.file);
      read(piece, chunk_bytes);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    piece = {.file = piece.file, .error = error.at(display_name(*piece.file))};
  }
  if (piece.chunk) piece.chunk->path_fields = path_fields_;
  if (!piece.chunk) abandon(piece.file);
  return piece;
}

void Feed::abandon(const SourceFile* file) {
  if (files_.empty() || file != files_.data()) return;
  reader_.reset();
  files_ = files_.subspan(1);
}

void Feed::open(const SourceFile& file) {
  last_write_ = source_.last_write(file);
  was_written_to_ = false;
  reader_ = open_reader(source_, file, limits_, stop_);
  const auto start = starts_.find(file.key);
  record_ = {.id = file.id, .stream = file.stream};
  if (start != starts_.end()) record_ = parse_file_record(start->second.cursor).value_or(record_);
  record_.rewritten = {};
  const FileRules& rules = source_.rules();
  path_fields_ = rules.path_fields_of(file);
  record_.path_digest = path_fields_ ? std::optional(digest_of(*path_fields_)) : std::nullopt;
  record_.encoding = rules.read_options(file).encoding;
  record_.is_routed = rules.is_routed(file.key);
  resumed_ = record_.position.bytes > 0;
  if (!resumed_) return;
  require_unchanged(reader_->resume(record_.position, stop_) == Resumption::kResumed);
  reader_->take_warnings();  // They were given when the file was first read.
}

void Feed::read(Piece& piece, std::size_t chunk_bytes) {
  const SourceFile& file = *piece.file;
  piece.chunk = reader_->next(chunk_bytes);
  piece.resumed = resumed_;
  piece.is_divisible = reader_->is_divisible();
  piece.is_waiting = !piece.chunk && reader_->is_waiting();
  piece.file_bytes = reader_->file_bytes_read();
  piece.warnings = reader_->take_warnings();
  if (piece.is_waiting && !file.is_watched && !file.must_be_whole)
    piece.warnings.emplace_back(kWaitsForWriter);
  record_.has_records |= piece.chunk && (std::holds_alternative<Rows>(piece.chunk->content) ||
                                         !trim(piece.chunk->text).empty());
  record_.position = reader_->position();

  // The write may have added to the file or rewritten it, so what follows counts only at the end.
  was_written_to_ = was_written_to_ || source_.last_write(file) != last_write_;
  if (was_written_to_ && !piece.chunk) require_same_start(file);
  if (piece.chunk && (was_written_to_ || reader_->is_atomic() || file.key.empty())) return;
  piece.position = {piece.chunk || piece.is_waiting ? "" : file.version, to_cursor(record_)};
}

void Feed::require_same_start(const SourceFile& file) {
  const ReadPosition& read = record_.position;
  require_unchanged(
      open_reader(source_, file, limits_, stop_)->checksum_through(read.bytes, stop_) ==
      read.checksum);
}

void Feed::read_part(Piece& piece, std::size_t chunk_bytes) {
  if (!reader_) {
    const SourceFile& file = *piece.file;
    reader_ = open_reader(source_, file, source_.rules().read_options(file), limits_, stop_);
    path_fields_ = source_.rules().path_fields_of(file);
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

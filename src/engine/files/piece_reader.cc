#include "engine/files/piece_reader.h"

#include <algorithm>
#include <utility>
#include <variant>

#include <arrow/buffer.h>

#include "base/stop.h"
#include "base/text.h"
#include "decode/input/text_window.h"
#include "decode/input/whole_file_reader.h"
#include "engine/ingest/chunk_parts.h"
#include "io/arrow_status.h"
#include "io/read_only_file.h"
#include "sources/common/file_rules.h"

namespace skippr {
namespace {

/// About what an open reader takes beside its text, mostly for a decompressor.
constexpr std::size_t kOpenReaderBytes = 512 << 10;

void require_unchanged(bool is_unchanged) {
  if (!is_unchanged) throw_changed_while_read();
}

}  // namespace

PieceReader::PieceReader(const FeedContext& context, const SourceFile& file, const FilePart* part)
    : context_(context), file_(file), part_(part), fault_(file.fault) {}

bool PieceReader::fetch() try {
  if (fault_) return true;
  Source& source = context_.source;
  const std::string before = source.last_write(file_);
  auto bytes =
      check(source.open(file_)->ReadAt(0, file_.size + 1, /*allow_short_read=*/true), "read");
  if (bytes->size() != file_.size || source.last_write(file_) != before) return false;
  look_up_rules();
  copy_ = memory_file(std::move(bytes));
  return true;
} catch (const Error& error) {
  fail(error);
  return true;
}

std::size_t PieceReader::read_ahead(std::size_t chunk_bytes, std::size_t memory) {
  throw_if_stopped(context_.stop);
  const std::size_t text_bytes = std::max(chunk_bytes, kTextHeadBytes);
  if (!proves_short(text_bytes)) return text_bytes + kOpenReaderBytes;
  std::size_t taken = 0;
  ready_.reserve(2);
  while (taken < memory) {
    throw_if_stopped(context_.stop);
    const Piece& piece = ready_.emplace_back(read(chunk_bytes));
    if (piece.chunk) {
      taken += memory_with_overhead(*piece.chunk);
      continue;
    }
    ready_.front().is_whole_file = ready_.size() == 2 && !piece.error && !piece.is_waiting;
    reader_.reset();
    copy_.reset();
    break;
  }
  std::ranges::reverse(ready_);
  return taken;
}

/// Opens the file, and tells whether it ends within `bytes`. One with a fault does.
bool PieceReader::proves_short(std::size_t bytes) try {
  if (fault_) return true;
  open();
  return reader_->ends_within(bytes);
} catch (const Error& error) {
  fail(error);
  return true;
}

Piece PieceReader::next(std::size_t chunk_bytes) {
  if (ready_.empty()) return read(chunk_bytes);
  Piece piece = std::move(ready_.back());
  ready_.pop_back();
  return piece;
}

Piece PieceReader::read(std::size_t chunk_bytes) {
  if (fault_) return {.file = &file_, .error = *fault_};
  try {
    Piece piece{.file = &file_};
    if (part_ != nullptr) {
      read_part(piece, chunk_bytes);
    } else {
      read_on(piece, chunk_bytes);
    }
    if (piece.chunk) piece.chunk->path_fields = path_fields_;
    return piece;
  } catch (const Error& error) {
    fail(error);
    return {.file = &file_, .error = *fault_};
  }
}

void PieceReader::fail(const Error& error) {
  if (error.kind() == ErrorKind::kInterrupted) throw Error(error);
  fault_ = std::make_shared<const Error>(error.at(display_name(file_)));
}

void PieceReader::look_up_rules() {
  const FileRules& rules = context_.source.rules();
  options_ = &rules.read_options(file_);
  path_fields_ = rules.path_fields_of(file_);
  is_routed_ = rules.is_routed(file_.key);
}

void PieceReader::open() {
  Source& source = context_.source;
  const std::stop_token& stop = context_.stop;
  if (!copy_) {
    last_write_ = source.last_write(file_);
    look_up_rules();
  }
  reader_ =
      open_reader(copy_ ? copy_ : source.open(file_), file_, *options_, context_.limits, stop);
  if (auto* typed = dynamic_cast<WholeFileReader*>(reader_.get())) typed->work_on(pool_);
  reader_->wait_for_record_end(
      [this] { return context_.source.is_being_written(file_, context_.stop); });
  record_ = {.id = file_.id, .stream = file_.stream};
  if (const auto start = context_.starts.find(file_.key); start != context_.starts.end())
    record_ = parse_file_record(start->second.cursor).value_or(record_);
  record_.rewritten = {};
  record_.path_digest = path_fields_ ? std::optional(digest_of(*path_fields_)) : std::nullopt;
  record_.encoding = options_->encoding;
  record_.is_routed = is_routed_;
  resumed_ = record_.position.bytes > 0;
  if (!resumed_) return;
  require_unchanged(reader_->resume(record_.position, stop) == Resumption::kResumed);
  reader_->take_warnings();  // They were given when the file was first read.
}

void PieceReader::read_on(Piece& piece, std::size_t chunk_bytes) {
  if (!reader_) open();
  piece.chunk = reader_->next(chunk_bytes);
  piece.resumed = resumed_;
  piece.is_divisible = reader_->is_divisible();
  piece.is_waiting = !piece.chunk && reader_->is_waiting();
  piece.file_bytes = reader_->file_bytes_read();
  piece.warnings = reader_->take_warnings();
  if (piece.is_waiting && !file_.is_watched && !file_.must_be_whole)
    piece.warnings.emplace_back(kWaitsForWriter);
  record_.has_records |= piece.chunk && (std::holds_alternative<Rows>(piece.chunk->content) ||
                                         !trim(piece.chunk->text).empty());
  record_.position = reader_->position();

  // The write may have added to the file or rewritten it, so what follows counts only at the end.
  was_written_to_ = was_written_to_ || (!copy_ && context_.source.last_write(file_) != last_write_);
  if (was_written_to_ && !piece.chunk) require_same_start();
  if (piece.chunk && (was_written_to_ || reader_->is_atomic() || file_.key.empty())) return;
  piece.position = {piece.chunk || piece.is_waiting ? "" : file_.version, to_cursor(record_)};
}

void PieceReader::require_same_start() const {
  const auto& [source, starts, limits, stop] = context_;
  const ReadPosition& end = record_.position;
  require_unchanged(open_reader(source, file_, limits, stop)->checksum_through(end.bytes, stop) ==
                    end.checksum);
}

void PieceReader::read_part(Piece& piece, std::size_t chunk_bytes) {
  if (!reader_) {
    look_up_rules();
    reader_ = open_reader(context_.source, file_, *options_, context_.limits, context_.stop);
    require_unchanged(reader_->confine(part_->range));
    part_checksum_.emplace();
  }
  piece.chunk = reader_->next(chunk_bytes);
  piece.resumed = part_->resumed;
  if (piece.chunk) {
    part_checksum_->update(piece.chunk->text);
  } else {
    require_unchanged(part_checksum_->digest() == part_->checksum);
    piece.position = part_->position;
  }
}

}  // namespace skippr

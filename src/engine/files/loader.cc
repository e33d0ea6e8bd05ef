#include "engine/files/loader.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"

namespace skippr {
namespace {

/// The same warning is given for this many files, and then only counted.
constexpr int kRepeatedWarnings = 5;

}  // namespace

Loader::Loader(const Pipeline& pipeline, std::span<const SourceFile> files,
               const SourcePositions& starts, ThreadPool& pool, Committer& committer,
               const RunHooks& hooks, const FilePart* part)
    : pipeline_(pipeline),
      committer_(committer),
      hooks_(hooks),
      feed_(*pipeline.source, files, starts, pipeline.rules.limits, hooks.stop, part),
      judge_(pipeline, committer.rules()),
      reads_part_(part != nullptr),
      decoder_(pipeline, pool, committer) {
  for (const SourceFile& file : files) progress_.bytes_total += file.size;
}

bool Loader::step(SyncReport& report) {
  // Until the first turn, nothing that has been counted is this loader's.
  if (current_ == nullptr) progress_.records = report.counts.read;
  if (auto piece = decoder_.is_full() ? std::nullopt : feed_.next(decoder_.chunk_bytes())) {
    enqueue(*std::move(piece), report);
  } else if (!decoder_.is_empty()) {
    decoder_.take_turn();
  } else {
    log_repeated_warnings();
    return false;
  }
  return true;
}

std::vector<std::int64_t> Loader::run(SyncReport& report) {
  while (step(report)) {
  }
  return failed_;
}

void Loader::enqueue(Piece next, SyncReport& report) {
  // The decoder keeps the chunk, and its turns the rest.
  const auto piece = std::make_shared<Piece>(std::move(next));
  if (piece->chunk) {
    decoder_.add(*piece->file, *std::move(piece->chunk),
                 [&, piece](const OrderedDecoder::Turn& turn) { take(*piece, &turn, report); });
  } else {
    decoder_.then([&, piece] { take(*piece, nullptr, report); });
  }
}

/// `turn` is null for a file's last piece.
void Loader::take(Piece& piece, const OrderedDecoder::Turn* turn, SyncReport& report) {
  throw_if_stopped(hooks_.stop);
  if (piece.file != current_) {
    if (current_ != nullptr) bytes_before_file_ += current_->size;
    current_ = piece.file;
    has_failed_ = false;
    judge_.begin_file();
  }
  if (has_failed_) return;
  for (const std::string& warning : std::exchange(piece.warnings, {})) warn(warning, warning);
  if (piece.error) {
    fail_file(*piece.error, report);
  } else {
    try {
      turn != nullptr ? add(*turn, piece) : end_file(piece, report);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      fail_file(error, report);
    }
  }
  const std::int64_t size = piece.file->size;
  progress_.bytes_done =
      bytes_before_file_ + (turn != nullptr ? std::min(piece.file_bytes, size) : size);
  if (hooks_.on_progress) hooks_.on_progress(progress_);
}

void Loader::add(const OrderedDecoder::Turn& turn, const Piece& piece) {
  judge_.check_columns(piece, turn.chunk, *committer_.schemas());
  DecodedChunk decoded = turn.decode();
  judge_.check_records(piece, decoded, *committer_.schemas());
  progress_.records += decoded.routing.read;
  committer_.add(std::move(decoded), *piece.file, turn.chunk);
  // Until a record has parsed, this may be the wrong kind of file, which must leave no trace.
  if (turn.is_last && piece.position && (judge_.any_parsed() || piece.resumed)) settle(piece);
}

void Loader::end_file(const Piece& piece, SyncReport& report) {
  const SourceFile& file = *piece.file;
  if (piece.is_waiting && file.must_be_whole) {
    // A continuous sync will be back, and every file that lacks a last line end waits for it.
    if (!file.is_watched) report.failures.push_back(still_being_rewritten(file));
    ++report.files_waiting;
    abandon_file();
    return;
  }
  if (const auto columns = judge_.check_end(piece, *committer_.schemas())) {
    committer_.add(decode_chunk_of(file, *columns, *committer_.schemas(), committer_.rules()), file,
                   *columns);
  }
  if (judge_.records() == 0 && judge_.names_columns()) committer_.publish_if_new(file.stream);
  settle(piece);
  if (!reads_part_) tell_of_left_out();
  report.files_waiting += piece.is_waiting ? 1 : 0;
  if (judge_.records() == 0) return;
  ++report.files;
  report.bytes += std::max(file.size, piece.file_bytes);  // A pipe outgrows its size.
}

void Loader::settle(const Piece& piece) {
  Commit progress;
  if (const std::string& key = piece.file->key; !key.empty())
    progress.positions[key] = *piece.position;
  committer_.settle(std::move(progress));
}

void Loader::fail_file(const Error& error, SyncReport& report) {
  report.failures.push_back(error);
  abandon_file();
}

void Loader::abandon_file() {
  failed_.push_back(current_->id);
  has_failed_ = true;
  feed_.abandon(current_);
  committer_.discard();
}

void Loader::log_repeated_warnings() const {
  for (const auto& [warning, count] : warnings_given_) {
    if (count <= kRepeatedWarnings) continue;
    pipeline_.runtime.log.warn("{}: {}", counted(count - kRepeatedWarnings, "more file"), warning);
  }
}

/// Warnings with one `topic` count as the same.
void Loader::warn(const std::string& topic, const std::string& warning) {
  if (++warnings_given_[topic] > kRepeatedWarnings) return;
  pipeline_.runtime.log.warn("{}: {}", display_name(*current_), warning);
}

void Loader::tell_of_left_out() {
  if (left_out().sorts.empty()) return;
  LeftOut in_general;
  for (const LeftOut::Sort& sort : left_out().sorts) in_general.add(sort.what, {});
  warn(in_general.describe(), left_out().describe());
}

}  // namespace skippr

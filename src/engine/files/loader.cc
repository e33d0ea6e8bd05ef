#include "engine/files/loader.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "engine/ingest/merge_fields.h"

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
      decoder_(pipeline, pool, committer) {
  for (const SourceFile& file : files) progress_.bytes_total += file.size;
}

bool Loader::step(SyncReport& report) {
  // Until the first turn, nothing that has been counted is this loader's.
  if (current_.file == nullptr) progress_.records = report.counts.read;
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
  if (piece.file != current_.file) {
    if (current_.file != nullptr) bytes_before_file_ += current_.file->size;
    current_ = {.file = piece.file};
  }
  if (current_.failed) return;
  warn(piece);
  if (turn == nullptr) {
    end_file(piece, report);
  } else {
    try {
      add(*turn, piece);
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
  DecodedChunk decoded = turn.decode();
  require_merge_fields(decoded, *piece.file, *committer_.schemas(), pipeline_, committer_.rules(),
                       piece.resumed);
  const Routing& routing = decoded.routing;
  if (current_.first_fault.empty() && !routing.deadletters.empty()) {
    const Deadletter& first = routing.deadletters.front();
    current_.first_fault = fmt::format("line {}: {}", first.line, first.failure.reason);
  }
  current_.records += routing.read;
  current_.any_parsed |= routing.any_parsed;
  progress_.records += routing.read;
  committer_.add(std::move(decoded), *piece.file, turn.chunk);
  // Until a record has parsed, this may be the wrong kind of file, which must leave no trace.
  if (turn.is_last && piece.position && (current_.any_parsed || piece.resumed)) settle(piece);
}

void Loader::end_file(const Piece& piece, SyncReport& report) {
  if (piece.error) {
    fail_file(*piece.error, report);
  } else if (piece.is_waiting && piece.file->must_be_whole) {
    // A continuous sync will be back, and every file that lacks a last line end waits for it.
    if (!piece.file->is_watched) report.failures.push_back(still_being_rewritten(*piece.file));
    ++report.files_waiting;
    abandon_file();
  } else if (current_.records > 0 && !current_.any_parsed && !piece.resumed) {
    fail_file(
        Error(ErrorKind::kSource,
              fmt::format("{}: no record in it could be read ({})", display_name(*piece.file),
                          current_.first_fault),
              "Mend the file, set the source's `format`, or leave the file out with `exclude`."),
        report);
  } else {
    settle(piece);
    report.files_waiting += piece.is_waiting ? 1 : 0;
    if (current_.records == 0) return;
    ++report.files;
    report.bytes += std::max(piece.file->size, piece.file_bytes);  // A pipe outgrows its size.
  }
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
  failed_.push_back(current_.file->id);
  current_.failed = true;
  feed_.abandon(current_.file);
  committer_.discard();
}

void Loader::log_repeated_warnings() const {
  for (const auto& [warning, count] : warnings_given_) {
    if (count <= kRepeatedWarnings) continue;
    pipeline_.runtime.log.warn("{}: {}", counted(count - kRepeatedWarnings, "more file"), warning);
  }
}

void Loader::warn(Piece& piece) {
  for (const std::string& warning : std::exchange(piece.warnings, {})) {
    if (++warnings_given_[warning] > kRepeatedWarnings) continue;
    pipeline_.runtime.log.warn("{}: {}", display_name(*piece.file), warning);
  }
}

}  // namespace skippr

#include "engine/load/loader.h"

#include <algorithm>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"
#include "engine/load/speculation.h"
#include "engine/merge_fields.h"

namespace skippr {
namespace {

/// A chunk is kept from decoding to more than this many times `chunk_bytes`.
constexpr std::size_t kMaxExpansion = 4;

/// The same warning is given for this many files, and then only counted.
constexpr int kRepeatedWarnings = 5;

std::size_t size_of(const Piece& piece, std::size_t chunk_bytes) {
  if (!piece.chunk) return 0;
  return std::holds_alternative<Rows>(piece.chunk->content) ? chunk_bytes
                                                            : piece.chunk->text.size();
}

std::size_t scaled_chunk(std::size_t configured, double expansion) {
  const double share = std::min(1.0, kMaxExpansion / expansion);
  return std::max<std::size_t>(1,
                               static_cast<std::size_t>(static_cast<double>(configured) * share));
}

/// Columns are dense, so short records in a wide table take far more room than their text.
double worst_expansion(const Schemas& schemas) {
  constexpr double kShortRecordBytes = 16;
  std::size_t leaves = 1;
  for (const auto& [name, schema] : schemas) leaves = std::max(leaves, schema->root.leaf_count());
  return static_cast<double>(leaves * sizeof(std::int64_t)) / kShortRecordBytes;
}

}  // namespace

Loader::Loader(const Pipeline& pipeline, std::span<const SourceFile> files,
               const SourcePositions& ledger, ThreadPool& pool, Committer& committer,
               const RunHooks& hooks, const FilePart* part)
    : pipeline_(pipeline),
      ledger_(ledger),
      pool_(pool),
      committer_(committer),
      hooks_(hooks),
      feed_(*pipeline.source, files, ledger, pipeline.rules.limits, hooks.stop, part),
      chunk_bytes_(
          scaled_chunk(pipeline.settings.chunk_bytes, worst_expansion(*committer.schemas()))) {
  for (const SourceFile& file : files) progress_.bytes_total += file.size;
}

Loader::~Loader() {
  // Their tasks refer to the files and the rules.
  for (const Step& step : steps_) {
    if (step.decoded.valid()) step.decoded.wait();
  }
}

void Loader::run(SyncReport& report) {
  progress_.records = report.counts.read;
  for (read_ahead(); !steps_.empty(); read_ahead()) {
    Step& step = steps_.front();
    take(step, report);
    if (step.decoded.valid()) step.decoded.wait();
    bytes_ahead_ -= size_of(step.piece, pipeline_.settings.chunk_bytes);
    steps_.pop_front();
    if (hooks_.on_progress) hooks_.on_progress(progress_);
  }
  for (const auto& [warning, count] : warnings_given_) {
    if (count <= kRepeatedWarnings) continue;
    pipeline_.runtime.log.warn("{}: {}", counted(count - kRepeatedWarnings, "more file"), warning);
  }
}

void Loader::read_ahead() {
  const auto threads = static_cast<std::size_t>(pool_.size());
  const std::size_t byte_budget = std::min<std::size_t>(((2 * threads) + 2) * chunk_bytes_,
                                                        pipeline_.settings.memory_limit / 4);
  while (steps_.empty() || (bytes_ahead_ < byte_budget && steps_.size() < 64 * threads)) {
    std::optional<Piece> piece = feed_.next(chunk_bytes_);
    if (!piece) return;
    bytes_ahead_ += size_of(*piece, pipeline_.settings.chunk_bytes);
    Step& step = steps_.emplace_back(Step{.piece = std::move(*piece), .discards = discards_});
    if (!step.piece.chunk) continue;
    step.decoded = pool_.submit([this, &ahead = step.piece, schemas = committer_.schemas()] {
      return decode_chunk(*ahead.chunk, ahead.file->stream, *schemas, pipeline_.rules);
    });
  }
}

void Loader::take(Step& step, SyncReport& report) {
  throw_if_stopped(hooks_.stop);
  const Piece& piece = step.piece;
  if (piece.file != current_.file) {
    if (current_.file != nullptr) bytes_before_file_ += current_.file->size;
    current_ = {.file = piece.file};
  }
  const std::int64_t in_file =
      piece.chunk ? std::min(piece.file_bytes, piece.file->size) : piece.file->size;
  progress_.bytes_done = bytes_before_file_ + in_file;
  if (current_.failed) return;
  warn(piece);

  if (piece.error) {
    fail_file(*piece.error, report);
  } else if (piece.chunk) {
    try {
      take_chunk(step);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kSource) throw;
      fail_file(error, report);
    }
  } else if (current_.records > 0 && !current_.any_parsed && !piece.resumed) {
    fail_file(
        Error(ErrorKind::kSource,
              fmt::format("{}: no record in it could be read ({})", display_name(*piece.file),
                          current_.first_fault),
              "Mend the file, set the source's `format`, or leave the file out with `exclude`."),
        report);
  } else {
    settle(piece);
    if (current_.records == 0) return;
    ++report.files;
    report.bytes += std::max(piece.file->size, piece.file_bytes);  // A pipe outgrows its size.
  }
}

void Loader::take_chunk(Step& step) {
  const Piece& piece = step.piece;
  // A guess is no good if it built on a file since discarded.
  std::optional<DecodedChunk> guess = take_guess(step.decoded);
  if (!guess || step.discards != discards_ || !try_to_add(std::move(*guess), piece)) {
    try_to_add(decode_in_turn(*piece.chunk, *piece.file, committer_, pipeline_.rules), piece);
  }
  // Until a record has parsed, this may be the wrong kind of file, which must leave no trace.
  if (piece.position && (current_.any_parsed || piece.resumed)) settle(piece);
}

bool Loader::try_to_add(DecodedChunk decoded, const Piece& piece) {
  require_merge_fields(decoded, *piece.file, *committer_.schemas(), pipeline_);
  const Routing& routing = decoded.routing;
  const std::int64_t read = routing.read;
  const bool any_parsed = routing.any_parsed;
  if (current_.first_fault.empty() && !routing.deadletters.empty()) {
    const Deadletter& first = routing.deadletters.front();
    current_.first_fault = fmt::format("line {}: {}", first.line, first.failure.reason);
  }
  std::int64_t decoded_bytes = 1;
  for (const auto& [name, table] : decoded.tables) {
    for (const Rows& batch : table.batches) decoded_bytes += arrow::util::TotalBufferSize(*batch);
  }
  if (!committer_.add(std::move(decoded), *piece.file, *piece.chunk)) return false;

  current_.records += read;
  current_.any_parsed |= any_parsed;
  progress_.records += read;
  // A short chunk, such as a file's last, says little about the next.
  if (const std::size_t size = piece.chunk->text.size(); size > chunk_bytes_ / 2) {
    const double expansion = static_cast<double>(decoded_bytes) / static_cast<double>(size);
    chunk_bytes_ = scaled_chunk(pipeline_.settings.chunk_bytes, expansion);
  }
  return true;
}

void Loader::settle(const Piece& piece) {
  Commit progress;
  const std::string& key = piece.file->key;
  const auto known = ledger_.find(key);
  const bool is_news =
      known == ledger_.end() || current_.records > 0 || known->second != *piece.position;
  if (!key.empty() && is_news) progress.positions[key] = *piece.position;
  committer_.settle(std::move(progress));
}

void Loader::fail_file(const Error& error, SyncReport& report) {
  report.failures.push_back(error);
  current_.failed = true;
  feed_.abandon(current_.file);
  const auto schemas = committer_.schemas();
  committer_.discard();
  if (committer_.schemas() != schemas) ++discards_;
}

void Loader::warn(const Piece& piece) {
  for (const std::string& warning : piece.warnings) {
    if (++warnings_given_[warning] > kRepeatedWarnings) continue;
    pipeline_.runtime.log.warn("{}: {}", display_name(*piece.file), warning);
  }
}

}  // namespace skippr

#include "engine/files/loader.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"
#include "base/text.h"

namespace skippr {
namespace {

/// The same warning is given for this many files, and then only counted.
constexpr int kRepeatedWarnings = 5;

/// No commit falls inside a bundle, so it is at most this share of one.
constexpr std::int64_t kBundleShareOfCommit = 16;
/// Its rows are tentative all at once, so they should stay below what the committer holds in
/// memory.
constexpr std::int64_t kBundleShareOfMemory = 128;

/// Those that are not left out.
std::int64_t count_records(const Routing& routing) {
  return routing.read - routing.left_out.rows();
}

void count_file(const Piece& last, SyncReport& report) {
  ++report.files;
  report.bytes += std::max(last.file->size, last.file_bytes);  // A pipe outgrows its size.
}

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
  feed_.prefetch_on(pool, pipeline.settings);
}

bool Loader::step(SyncReport& report) {
  // Until the first turn, nothing that has been counted is this loader's.
  if (current_ == nullptr) progress_.records = report.counts.read;
  const bool has_room = !decoder_.is_full();
  if (auto piece = has_room ? feed_.next(decoder_.chunk_bytes()) : std::nullopt) {
    if (try_to_bundle(*piece, report)) return true;
    enqueue_bundle(report);
    enqueue(*std::move(piece), report);
  } else if (has_room && bundle_) {
    enqueue_bundle(report);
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

bool Loader::try_to_bundle(Piece& first, SyncReport& report) {
  // A file with a header alone may have to give its table columns.
  if (!first.is_whole_file || size_of(*first.chunk) == 0) return false;
  if (!bundle_ || !bundle_->admit(first)) {
    enqueue_bundle(report);
    const std::string& stream = first.file->stream;
    if (!FileBundle::suits(stream, committer_)) return false;
    FileBundle bundle(stream, room_for_bundle(stream));
    if (!bundle.admit(first)) return false;
    bundle_ = std::move(bundle);
  }
  bundle_->add(std::move(first), feed_.next(decoder_.chunk_bytes()).value());
  return true;
}

FileBundle::Room Loader::room_for_bundle(const std::string& stream) const {
  const LoadSettings& settings = pipeline_.settings;
  const std::int64_t bytes = std::min(settings.commit_bytes / kBundleShareOfCommit,
                                      settings.memory_limit / kBundleShareOfMemory);
  return {std::min(decoder_.chunk_bytes(), static_cast<std::size_t>(bytes)),
          decoder_.max_records(stream)};
}

void Loader::enqueue_bundle(SyncReport& report) {
  if (!bundle_) return;
  const auto bundle = std::make_shared<FileBundle>(*std::exchange(bundle_, std::nullopt));
  decoder_.add_together(
      bundle->stream, std::move(bundle->chunks),
      [&, bundle](const OrderedDecoder::JointTurn& turn) { take_bundle(*bundle, turn, report); });
}

void Loader::take_bundle(FileBundle& bundle, const OrderedDecoder::JointTurn& turn,
                         SyncReport& report) {
  throw_if_stopped(hooks_.stop);
  if (auto decoded = decode_if_sound(bundle, turn)) {
    add_bundle(bundle, turn.chunks, *std::move(decoded), report);
    return;
  }
  // A file that fails must do so alone.
  for (auto&& [member, chunk] : std::views::zip(bundle.members, turn.chunks)) {
    const SourceFile& file = *member.first.file;
    const OrderedDecoder::Turn own{.file = file, .chunk = chunk, .decode = [&] {
                                     return decode_chunk_of(file, chunk, *committer_.schemas(),
                                                            committer_.rules());
                                   }};
    take(member.first, &own, report);
    take(member.last, nullptr, report);
  }
}

/// Nothing unless each file has records, and no fault.
std::optional<std::vector<DecodedChunk>> Loader::decode_if_sound(
    const FileBundle& bundle, const OrderedDecoder::JointTurn& turn) {
  if (!FileBundle::suits(bundle.stream, committer_)) return std::nullopt;
  const Schema& table = *committer_.schemas()->at(bundle.stream);
  for (const auto& [member, chunk] : std::views::zip(bundle.members, turn.chunks)) {
    if (FileColumns(*member.first.file, chunk, committer_.rules()).is_unrelated_to(table))
      return std::nullopt;
  }
  auto decoded = turn.decode();
  const auto has_records = [](const DecodedChunk& each) {
    return each.routing.any_parsed && count_records(each.routing) > 0;
  };
  if (decoded && !std::ranges::all_of(*decoded, has_records)) decoded.reset();
  return decoded;
}

void Loader::add_bundle(FileBundle& bundle, std::span<const Chunk> chunks,
                        std::vector<DecodedChunk> decoded, SyncReport& report) {
  // The rows are added as those of no file, and then counted by their files.
  DecodedChunk rows = std::exchange(decoded.front(), {});
  std::swap(rows.routing, decoded.front().routing);
  committer_.add(std::move(rows), {.stream = bundle.stream}, {});
  Tally origins;
  Commit progress;
  for (auto&& [member, chunk, rest] : std::views::zip(bundle.members, chunks, decoded)) {
    const SourceFile& file = *member.first.file;
    const Routing& routing = rest.routing;
    begin_file(file);
    pass_on_warnings(member.first);
    pass_on_warnings(member.last);
    tell_of(routing.left_out);
    progress_.records += routing.read;
    const std::int64_t count = routing.read - routing.filtered - std::ssize(routing.deadletters);
    if (count > 0 && file.id != kNoFile) origins.rows_by_origin[{bundle.stream, file.id}] = count;
    committer_.add(std::move(rest), file, chunk);
    progress.positions[file.key] = *std::move(member.last.position);
  }
  committer_.amend({}, std::move(origins));
  committer_.settle(std::move(progress));
  for (const FileBundle::Member& member : bundle.members) count_file(member.last, report);
  tell_of_progress(current_->size);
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
    begin_file(*piece.file);
    judge_.begin_file();
  }
  if (has_failed_) return;
  pass_on_warnings(piece);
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
  tell_of_progress(turn != nullptr ? piece.file_bytes : piece.file->size);
}

void Loader::begin_file(const SourceFile& file) {
  if (current_ != nullptr) bytes_before_file_ += current_->size;
  current_ = &file;
  has_failed_ = false;
}

void Loader::pass_on_warnings(Piece& piece) {
  for (const std::string& warning : std::exchange(piece.warnings, {})) warn(warning, warning);
}

void Loader::tell_of_progress(std::int64_t file_bytes) {
  progress_.bytes_done = bytes_before_file_ + std::min(file_bytes, current_->size);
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
  if (!reads_part_) tell_of(left_out());
  report.files_waiting += piece.is_waiting ? 1 : 0;
  if (judge_.records() > 0) count_file(piece, report);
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

void Loader::tell_of(const LeftOut& left_out) {
  if (left_out.sorts.empty()) return;
  LeftOut in_general;
  for (const LeftOut::Sort& sort : left_out.sorts) in_general.add(sort.what, {});
  warn(in_general.describe(), left_out.describe());
}

}  // namespace skippr

#include "engine/files/feed.h"

#include <utility>

#include "base/stop.h"
#include "engine/files/piece_reader.h"
#include "engine/files/prefetcher.h"
#include "sources/common/file_rules.h"

namespace skippr {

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

std::unique_ptr<FileReader> open_reader(std::shared_ptr<arrow::io::RandomAccessFile> stored,
                                        const SourceFile& file, const ReadOptions& options,
                                        const Limits& limits, const std::stop_token& stop) {
  InputFile input{.file = std::move(stored),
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
                                        const ReadOptions& options, const Limits& limits,
                                        const std::stop_token& stop) {
  return open_reader(source.open(file), file, options, limits, stop);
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
    : context_{source, starts, limits, std::move(stop)}, files_(files), part_(part) {
  if (part != nullptr) {
    source.will_read(files_.front(), part->range.begin, part->range.end);
  } else {
    source.will_open(files_);
  }
}

Feed::~Feed() = default;

void Feed::prefetch_on(ThreadPool& pool, const LoadSettings& settings) {
  if (part_ == nullptr)
    prefetcher_ = std::make_unique<Prefetcher>(context_, files_, pool, settings);
}

std::optional<Piece> Feed::next(std::size_t chunk_bytes) {
  throw_if_stopped(context_.stop);
  if (files_.empty()) return std::nullopt;
  if (!reader_) {
    reader_ = prefetcher_ ? prefetcher_->take(files_.front(), chunk_bytes)
                          : std::make_unique<PieceReader>(context_, files_.front(), part_);
  }
  Piece piece = reader_->next(chunk_bytes);
  if (!piece.chunk) abandon(piece.file);
  return piece;
}

void Feed::abandon(const SourceFile* file) {
  if (files_.empty() || file != files_.data()) return;
  reader_.reset();
  files_ = files_.subspan(1);
}

}  // namespace skippr

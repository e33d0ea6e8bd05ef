#include "decode/input/file_reader.h"

#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "base/checksum.h"
#include "base/stop.h"
#include "base/text.h"
#include "decode/input/byte_stream.h"
#include "decode/input/text_reader.h"
#include "io/arrow_status.h"
#include "parquet/reader.h"

namespace skippr {
namespace {

/// A Parquet file cannot grow, and its footer comes last, so it is consumed whole or not at all.
class ParquetFileReader final : public FileReader {
 public:
  ParquetFileReader(std::shared_ptr<arrow::io::RandomAccessFile> file, const Limits& limits)
      : file_(std::move(file)),
        size_(check(file_->GetSize(), "read")),
        reader_(file_, "it as Parquet", ErrorKind::kSource) {
    // A footer's sizes include overheads, which could trip a low limit.
    if (reader_.admit_rows(std::max(limits.max_record_bytes, Limits().max_record_bytes))) return;
    throw Error(ErrorKind::kSource,
                fmt::format("a row is larger than the limit max_record_bytes ({})",
                            counted(limits.max_record_bytes, "byte")),
                "Raise the pipeline's max_record_bytes, or leave the file out with `exclude`.");
  }

  Resumption resume(const ReadPosition& position, const std::stop_token& stop) override {
    done_ = position.bytes == size_ && checksum_through(size_, stop) == position.checksum;
    return done_ ? Resumption::kResumed : Resumption::kRewritten;
  }

  std::optional<std::uint64_t> checksum_through(std::int64_t bytes,
                                                const std::stop_token& stop) override {
    if (bytes > size_) return std::nullopt;
    while (hashed_ < bytes) {
      throw_if_stopped(stop);
      hash_until(std::min(bytes, hashed_ + kBlockBytes));
    }
    return checksum_.digest();
  }

  std::optional<Chunk> next(std::size_t /*bytes*/) override {
    if (done_) return std::nullopt;
    Rows rows = reader_.next();
    if (!rows) {
      done_ = true;
      hash_until(size_);
      // A file with no rows still declares its columns.
      if (rows_read_ > 0) return std::nullopt;
      rows = check(arrow::RecordBatch::MakeEmpty(reader_.schema()), "allocate");
    }
    Chunk chunk{.content = rows, .first_line = rows_read_ + 1};
    rows_read_ += rows->num_rows();
    const double share = static_cast<double>(rows_read_) / static_cast<double>(reader_.rows() + 1);
    hash_until(static_cast<std::int64_t>(share * static_cast<double>(size_)));
    return chunk;
  }

  ReadPosition position() const override {
    return {.bytes = hashed_, .checksum = checksum_.digest(), .head = head_};
  }
  bool is_atomic() const override { return true; }
  std::int64_t file_bytes_read() const override { return hashed_; }

 private:
  static constexpr std::int64_t kBlockBytes = 4 << 20;

  void hash_until(std::int64_t end) {
    end = std::min(end, size_);
    while (hashed_ < end) {
      constexpr std::int64_t kHead = ReadPosition::kHeadBytes;
      const std::int64_t count = std::min(kBlockBytes, end - hashed_);
      const auto block = check(file_->ReadAt(hashed_, count, /*allow_short_read=*/false), "read");
      const std::string_view bytes(*block);
      const auto in_head =
          static_cast<std::size_t>(std::clamp<std::int64_t>(kHead - hashed_, 0, count));
      checksum_.update(bytes.substr(0, in_head));
      if (hashed_ < kHead && hashed_ + count >= kHead) head_ = checksum_.digest();
      checksum_.update(bytes.substr(in_head));
      hashed_ += count;
    }
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::int64_t size_;
  ParquetReader reader_;
  Checksum checksum_;
  std::uint64_t head_ = 0;
  std::int64_t hashed_ = 0;
  std::int64_t rows_read_ = 0;
  bool done_ = false;
};

}  // namespace

std::unique_ptr<FileReader> open_file_reader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                             const std::string& name, const ReadOptions& options,
                                             const Limits& limits) {
  std::int64_t position = 0;
  const bool parquet = options.format ? options.format == Format::kParquet
                                      : is_parquet(stream_file(file, position)->peek(5));
  if (parquet) return std::make_unique<ParquetFileReader>(std::move(file), limits);
  return open_text_reader(std::move(file), name, options, limits);
}

}  // namespace skippr

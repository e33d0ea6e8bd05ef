#include "decode/input/text_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "base/checksum.h"
#include "base/stop.h"
#include "base/text.h"
#include "decode/formats/csv_scanner.h"
#include "decode/formats/json_framer.h"
#include "decode/input/compression.h"
#include "decode/input/encoding.h"
#include "decode/input/file_end.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

/// What detection looks at. It does not follow the chunk size, so neither do its results.
constexpr std::size_t kHeadBytes = 256 << 10;
constexpr std::size_t kSkipBytes = 4 << 20;

class TextReader final : public FileReader {
 public:
  TextReader(std::shared_ptr<arrow::io::RandomAccessFile> file, const std::string& name,
             const ReadOptions& options, const Limits& limits)
      : file_(std::move(file)), options_(options), limits_(limits) {
    stream_ = open_stream(file_bytes_read_);
    // A small file gets a small buffer: there may be many thousands of them. Asking for its size
    // would wait for the end of a pipe.
    for (std::size_t size = 1024; size < kHeadBytes; size *= 4) fill(size);
    const std::string_view head = fill(kHeadBytes);
    const bool complete = head.size() < kHeadBytes;
    head_ = Checksum::of(head.substr(0, ReadPosition::kHeadBytes));
    if (!head.contains('\n') && head.contains('\r')) line_end_ = '\r';
    const Format format =
        options.format ? *options.format : detect_text_format(head, complete, name);
    if (format == Format::kCsv) {
      read_csv_head();
    } else {
      json_.arrays = holds_json_arrays(head);
    }
  }

  Resumption resume(const ReadPosition& position, const std::stop_token& stop) override {
    if (!checksum_through(position.bytes - position.unfinished, stop))
      return Resumption::kRewritten;
    const auto unfinished = static_cast<std::size_t>(position.unfinished);
    const std::string_view rest = fill(unfinished + 1);
    Checksum whole = checksum_;
    whole.update(rest.substr(0, unfinished));
    if (whole.digest() != position.checksum) return Resumption::kRewritten;
    json_.in_array = position.in_array;
    if (rest.size() == unfinished) {
      unfinished_ = position.unfinished;
      consume(unfinished);
      return Resumption::kResumed;
    }
    if (unfinished == 0) {
      // Up to format version 3, a CSV row with no line end was not counted as unfinished.
      const bool is_in_row = csv_ && consumed_ > data_offset_ && !is_line_end(last_consumed_);
      return is_in_row && !is_line_end(rest.front()) ? Resumption::kCut : Resumption::kResumed;
    }
    const std::optional<std::size_t> start = rejoin(fill_past(unfinished), unfinished, framing());
    if (!start) return Resumption::kCut;
    consume(*start);
    return Resumption::kResumed;
  }

  std::optional<std::uint64_t> checksum_through(std::int64_t bytes,
                                                const std::stop_token& stop) override {
    while (consumed_ < bytes) {
      throw_if_stopped(stop);
      const std::string_view skipped = fill(std::min<std::size_t>(kSkipBytes, bytes - consumed_));
      if (skipped.empty()) return std::nullopt;
      consume(skipped.size());
    }
    return checksum_.digest();
  }

  std::optional<Chunk> next(std::size_t bytes) override {
    if (consumed_ < data_offset_) consume(data_offset_ - consumed_);
    Chunk chunk{.offset = consumed_, .first_line = lines_ + 1, .line_end = line_end_};
    if (csv_) {
      chunk.content = csv_;
    } else {
      chunk.content = json_;
    }
    chunk.text = cut(bytes);
    if (chunk.text.empty()) return std::nullopt;
    chunk.storage = buffer_;
    consume(chunk.text.size());
    if (csv_ && is_windows_1252(chunk.text)) chunk.set_text(from_windows_1252(chunk.text));
    return chunk;
  }

  bool is_divisible() const override { return is_verbatim_ && !windows_1252_; }

  bool confine(const TextRange& range) override {
    if (!is_divisible()) return false;
    stream_ =
        stream_range(file_, mark_bytes_ + range.begin, mark_bytes_ + range.end, file_bytes_read_);
    unread_ = {};
    ended_ = false;
    is_confined_ = true;
    consumed_ = range.begin;
    lines_ = range.first_line - 1;
    json_.in_array = range.in_array;
    return consumed_ >= data_offset_;
  }

  void wait_for_record_end(const std::function<bool()>& is_being_written) override {
    // A compressed file that is being written shows as damaged.
    if (!compressed_) is_being_written_ = is_being_written;
  }

  bool is_waiting() const override { return is_waiting_; }

  ReadPosition position() const override {
    return {consumed_, checksum_.digest(), unfinished_, json_.in_array,
            consumed_ >= ReadPosition::kHeadBytes ? head_ : 0};
  }

  bool is_atomic() const override { return compressed_; }
  std::int64_t file_bytes_read() const override { return file_bytes_read_; }
  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

  std::unique_ptr<ByteStream> open_stream(std::int64_t& position) {
    auto stream = stream_file(file_, position);
    compressed_ = is_compressed(stream->peek(kCompressionMagicBytes));
    if (compressed_) stream = decompress(std::move(stream));
    mark_bytes_ = stream->peek(kUtf8Mark.size()) == kUtf8Mark ? std::ssize(kUtf8Mark) : 0;
    const ByteStream* stored = stream.get();
    stream = to_utf8(std::move(stream), options_.encoding, encoding_settled_);
    is_verbatim_ = !compressed_ && stream.get() == stored;
    return stream;
  }

  /// The next `size` bytes, or fewer at the end. Chunks share the buffer, so it is never written
  /// twice: what is left of it moves to a new one.
  std::string_view fill(std::size_t size) {
    if (unread_.size() < size && !ended_) {
      std::shared_ptr buffer =
          check(arrow::AllocateBuffer(static_cast<std::int64_t>(size + kTextPadding)), "allocate");
      auto* bytes = buffer->mutable_data_as<char>();
      std::size_t filled = unread_.copy(bytes, size);
      filled += stream_->read(bytes + filled, size - filled);
      std::memset(bytes + filled, 0, kTextPadding);
      ended_ = filled < size;
      unread_ = {bytes, filled};
      buffer_ = std::move(buffer);
    }
    return unread_.substr(0, size);
  }

  void consume(std::size_t size) {
    const std::string_view bytes = unread_.substr(0, size);
    if (!bytes.empty()) last_consumed_ = bytes.back();
    checksum_.update(bytes);
    lines_ += count_lines(bytes, line_end_);
    consumed_ += std::ssize(bytes);
    unread_.remove_prefix(size);
  }

  /// The next size to try for a record that does not end within `size` bytes.
  std::size_t grow(std::size_t size) const {
    const std::size_t ceiling = limits_.max_record_bytes + kHeadBytes;
    if (size >= ceiling) throw_record_too_large(lines_ + 1, limits_);
    return std::min(size * 2, ceiling);
  }

  Framing framing() const { return {csv_.get(), json_, limits_.max_nesting}; }

  /// How much of `text` is sure to be whole records. `json` becomes the state there.
  std::size_t last_boundary(std::string_view text, JsonShape& json) const {
    return csv_ ? last_csv_boundary(text, csv_->delimiter)
                : last_json_boundary(text, json, limits_.max_nesting);
  }

  /// Enough text to tell where each record ends that begins within the next `bytes`.
  std::string_view fill_past(std::size_t bytes) {
    for (std::size_t size = bytes + kHeadBytes;; size = grow(size)) {
      const std::string_view text = fill(size);
      JsonShape json = json_;
      if (text.size() < size || last_boundary(text, json) >= bytes) return text;
    }
  }

  /// The next whole records: about `size` bytes, or as many more as the first one takes.
  std::string_view cut(std::size_t size) {
    for (; !has_met_end_; size = grow(size)) {
      const std::string_view text = fill(size);
      if (text.size() < size) return is_confined_ ? text : cut_end(text);
      if (const std::size_t boundary = last_boundary(text, json_)) return text.substr(0, boundary);
    }
    return {};
  }

  /// As much of the file's last `text` as can be read now.
  std::string_view cut_end(std::string_view text) {
    has_met_end_ = true;
    if (text.empty() && !json_.in_array) return text;
    const FileEnd end = divide_end(text, framing());
    json_ = end.json;
    const bool is_open = end.unfinished > 0 || end.is_in_open_array;
    is_waiting_ = is_open && is_being_written_ && is_being_written_();
    if (is_waiting_) return text.substr(0, end.whole);
    if (end.is_in_open_array) {
      warnings_.emplace_back("the file ends inside its array; it may be cut short");
    }
    if (!text.empty()) unfinished_ = static_cast<std::int64_t>(end.unfinished);
    return text.substr(0, end.whole + end.unfinished);
  }

  void read_csv_head() {
    std::optional<CsvHead> head;
    for (std::size_t size = kHeadBytes;; size = grow(size)) {
      const std::string_view text = fill(size);
      head = sniff_csv(text, text.size() < size, options_.csv);
      if (head) break;
    }
    if (head->layout.columns.size() > kMaxCsvCells) {
      throw Error(ErrorKind::kSource,
                  fmt::format("the header has more than {}", counted(kMaxCsvCells, "cell")),
                  "Check the file's line ends, or leave it out with the source's `exclude`.");
    }
    for (CsvShape::Column& column : head->layout.columns) {
      if (is_windows_1252(column.key)) column.key = from_windows_1252(column.key);
      if (!is_utf8(column.key)) {
        throw Error(ErrorKind::kSource, "the header is not valid UTF-8",
                    "Set the source's `encoding`, or save the file as UTF-8.");
      }
    }
    data_offset_ = static_cast<std::int64_t>(head->data_offset);
    csv_ = std::make_shared<const CsvShape>(std::move(head->layout));
    warnings_.insert(warnings_.end(), head->warnings.begin(), head->warnings.end());
  }

  /// Whether `text`, a part of this CSV file, needs converting. The first part that is not ASCII
  /// settles it for the file.
  bool is_windows_1252(std::string_view text) {
    if (!windows_1252_ && !encoding_settled_ && !is_ascii(text)) {
      windows_1252_ = !has_multibyte_utf8(text) && !file_has_multibyte_utf8();
      encoding_settled_ = true;
      if (windows_1252_) {
        warnings_.emplace_back(
            "the file is not UTF-8 and was read as Windows-1252; set `encoding` to confirm that or "
            "to choose another");
      }
    }
    return windows_1252_;
  }

  bool file_has_multibyte_utf8() {
    constexpr std::size_t kOverlap = 3;  // A character may straddle two blocks.
    std::int64_t position = 0;
    for (const auto stream = open_stream(position);; stream->skip(kHeadBytes - kOverlap)) {
      const std::string_view block = stream->peek(kHeadBytes);
      if (has_multibyte_utf8(block)) return true;
      if (block.size() < kHeadBytes) return false;
    }
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const ReadOptions& options_;
  Limits limits_;
  std::int64_t file_bytes_read_ = 0;
  std::unique_ptr<ByteStream> stream_;
  bool compressed_ = false;
  /// The text is the file's own bytes, from `mark_bytes_` on.
  bool is_verbatim_ = false;
  std::int64_t mark_bytes_ = 0;
  std::function<bool()> is_being_written_;
  bool is_waiting_ = false;
  bool is_confined_ = false;
  bool has_met_end_ = false;
  bool encoding_settled_ = false;
  bool windows_1252_ = false;
  char line_end_ = '\n';

  /// Null for JSON.
  std::shared_ptr<const CsvShape> csv_;
  std::int64_t data_offset_ = 0;
  JsonShape json_;

  std::shared_ptr<arrow::Buffer> buffer_;
  std::string_view unread_;
  bool ended_ = false;
  Checksum checksum_;
  std::uint64_t head_ = 0;
  std::int64_t consumed_ = 0;
  char last_consumed_ = 0;
  std::int64_t unfinished_ = 0;
  std::int64_t lines_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<FileReader> open_text_reader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                             const std::string& name, const ReadOptions& options,
                                             const Limits& limits) {
  return std::make_unique<TextReader>(std::move(file), name, options, limits);
}

}  // namespace skippr

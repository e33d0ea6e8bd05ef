#include "decode/input/text_reader.h"

#include <algorithm>
#include <charconv>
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
#include "decode/input/encoding.h"
#include "decode/input/file_end.h"
#include "decode/input/format.h"
#include "io/arrow_status.h"
#include "io/compression.h"

namespace skippr {
namespace {

/// What detection looks at. It does not follow the chunk size, so neither do its results.
constexpr std::size_t kHeadBytes = 256 << 10;
constexpr std::size_t kSkipBytes = 4 << 20;

/// ReadPosition::state for text.
struct TextState {
  /// How many of the bytes, at the end, are records that more bytes could have continued.
  std::int64_t unfinished = 0;
  /// They end inside a top-level JSON array.
  bool in_array = false;

  static TextState parse(std::string_view text) {
    TextState state{.in_array = text.ends_with(" 1")};
    std::from_chars(text.begin(), text.end(), state.unfinished);
    return state;
  }

  std::string spell() const { return fmt::format("{} {:d}", unfinished, in_array); }
};

/// The position at the end of `stream`, with no state.
ReadPosition measure(ByteStream& stream, const std::stop_token& stop) {
  Checksum checksum;
  std::int64_t bytes = 0;
  for (std::string_view block; !(block = stream.peek(kHeadBytes)).empty();
       stream.skip(block.size())) {
    throw_if_stopped(stop);
    checksum.update(block);
    bytes += std::ssize(block);
  }
  return {.bytes = bytes, .checksum = checksum.digest()};
}

class TextReader final : public FileReader {
 public:
  explicit TextReader(const InputFile& input)
      : file_(input.file), options_(input.options), limits_(input.limits) {
    rewind();
    // A small file gets a small buffer: there may be many thousands of them. Asking for its size
    // would wait for the end of a pipe.
    for (std::size_t size = 1024; size < kHeadBytes; size *= 4) fill(size);
    const std::string_view head = fill(kHeadBytes);
    const bool complete = head.size() < kHeadBytes;
    if (!head.empty()) require_byte_order();
    if (follows_encoding_option()) require_some_ascii(head, encoding_);
    head_ = Checksum::of(head.substr(0, ReadPosition::kHeadBytes));
    if (!head.contains('\n') && head.contains('\r')) line_end_ = '\r';
    const std::string_view stated = options_.format;
    if ((stated.empty() ? detect_text_format(head, complete, input.name) : stated) == "csv") {
      read_csv_head();
    } else {
      json_.arrays = holds_json_arrays(head);
    }
  }

  Resumption resume(const ReadPosition& position, const std::stop_token& stop) override {
    const Resumption outcome = skip_to(position, stop);
    if (outcome != Resumption::kRewritten || !follows_encoding_option()) return outcome;
    const std::optional<ReadPosition> decoded = convert_position(position, stop);
    if (!decoded) return outcome;
    rewind();
    return skip_to(*decoded, stop);
  }

  bool rewind_without_encoding() override {
    if (!follows_encoding_option()) return false;
    encoding_.clear();
    rewind();
    return true;
  }

  std::optional<std::uint64_t> checksum_through(std::int64_t bytes,
                                                const std::stop_token& stop) override {
    while (consumed_ < bytes) {
      throw_if_stopped(stop);
      const std::string_view skipped = fill(std::min<std::size_t>(kSkipBytes, bytes - consumed_));
      if (skipped.empty()) return std::nullopt;
      consume(skipped.size());
    }
    return checksum_->digest();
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
    if (!bad_header_.empty()) throw_bad_header();
    chunk.storage = buffer_;
    consume(chunk.text.size());
    return chunk;
  }

  bool is_divisible() const override { return !compressed_ && names_utf8(encoding_); }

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
    return {.bytes = consumed_,
            .checksum = checksum_->digest(),
            .head = consumed_ >= ReadPosition::kHeadBytes ? head_ : 0,
            .state = TextState{unfinished_, json_.in_array}.spell()};
  }

  bool is_atomic() const override { return compressed_; }
  std::int64_t file_bytes_read() const override { return file_bytes_read_; }
  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

  /// The file's content after any byte-order mark, which outranks the `encoding` option.
  std::unique_ptr<ByteStream> open_undecoded(std::int64_t& position) {
    auto stream = stream_file(file_, position);
    const auto compression = detect_compression(stream->peek(kCompressionMagicBytes));
    compressed_ = compression.has_value();
    if (compression) stream = decompress(std::move(stream), *compression);
    if (const auto mark = take_byte_order_mark(*stream)) {
      mark_bytes_ = std::ssize(mark->bytes);
      encoding_ = mark->encoding;
    }
    return stream;
  }

  void rewind() {
    auto undecoded = open_undecoded(file_bytes_read_);
    stream_ = to_utf8(std::move(undecoded), encoding_);
    unread_ = {};
    ended_ = false;
    checksum_ = std::make_unique<Checksum>();
    consumed_ = 0;
    lines_ = 0;
  }

  /// iconv would assume one, and the wrong one reads as a single line of other characters.
  void require_byte_order() const {
    const std::string name = ascii_lower(encoding_);
    if (name != "utf-16" && name != "utf-32") return;
    throw Error(ErrorKind::kSource,
                fmt::format("the file has no byte-order mark, which {} needs", name),
                fmt::format("Set `encoding: {0}le`, as Windows writes it, or {0}be.", name));
  }

  bool follows_encoding_option() const { return mark_bytes_ == 0 && !names_utf8(encoding_); }

  /// A position from before `encoding` was set counts the file's own bytes. If this file starts
  /// with them, gives the same place in its text, so that setting `encoding` loads no row twice.
  std::optional<ReadPosition> convert_position(const ReadPosition& position,
                                               const std::stop_token& stop) {
    std::int64_t file_bytes = 0;
    const auto measure_as = [&](const std::string& encoding, std::int64_t bytes) {
      return measure(*to_utf8(stream_prefix(open_undecoded(file_bytes), bytes), encoding), stop);
    };
    if (measure_as("", position.bytes).checksum != position.checksum) return std::nullopt;
    ReadPosition decoded = measure_as(encoding_, position.bytes);
    TextState state = TextState::parse(position.state);
    if (state.unfinished > 0) {
      state.unfinished =
          decoded.bytes - measure_as(encoding_, position.bytes - state.unfinished).bytes;
    }
    decoded.state = state.spell();
    return decoded;
  }

  Resumption skip_to(const ReadPosition& position, const std::stop_token& stop) {
    const TextState state = TextState::parse(position.state);
    if (!checksum_through(position.bytes - state.unfinished, stop)) return Resumption::kRewritten;
    const auto unfinished = static_cast<std::size_t>(state.unfinished);
    const std::string_view rest = fill(unfinished + 1);
    Checksum whole = *checksum_;
    whole.update(rest.substr(0, unfinished));
    if (whole.digest() != position.checksum) return Resumption::kRewritten;
    json_.in_array = state.in_array;
    if (rest.size() == unfinished) {
      unfinished_ = state.unfinished;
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
    checksum_->update(bytes);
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
    const auto is_sound = [](const CsvShape::Column& column) { return is_utf8(column.key); };
    if (!std::ranges::all_of(head->layout.columns, is_sound)) {
      bad_header_ = fill(head->data_offset);
    }
    head->layout.must_be_utf8 = encoding_.empty();
    data_offset_ = static_cast<std::int64_t>(head->data_offset);
    csv_ = std::make_shared<const CsvShape>(std::move(head->layout));
    warnings_.insert(warnings_.end(), head->warnings.begin(), head->warnings.end());
  }

  [[noreturn]] void throw_bad_header() const {
    if (encoding_.empty()) require_utf8(bad_header_, 1, line_end_);
    throw Error(ErrorKind::kSource, fmt::format("the header is not valid {}", encoding_),
                "Set the source's `encoding` to the one that the file is saved in.");
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  const ReadOptions& options_;
  Limits limits_;
  std::int64_t file_bytes_read_ = 0;
  std::unique_ptr<ByteStream> stream_;
  bool compressed_ = false;
  /// Empty if neither a byte-order mark nor the options declare one.
  std::string encoding_ = options_.encoding;
  std::int64_t mark_bytes_ = 0;
  std::function<bool()> is_being_written_;
  bool is_waiting_ = false;
  bool is_confined_ = false;
  bool has_met_end_ = false;
  char line_end_ = '\n';

  /// Null for JSON.
  std::shared_ptr<const CsvShape> csv_;
  std::int64_t data_offset_ = 0;
  /// The text up to there, if a name in it is not UTF-8. That matters only once there are new rows.
  std::string bad_header_;
  JsonShape json_;

  std::shared_ptr<arrow::Buffer> buffer_;
  std::string_view unread_;
  bool ended_ = false;
  std::unique_ptr<Checksum> checksum_;
  std::uint64_t head_ = 0;
  std::int64_t consumed_ = 0;
  char last_consumed_ = 0;
  std::int64_t unfinished_ = 0;
  std::int64_t lines_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<FileReader> open_text_reader(const InputFile& input) {
  return std::make_unique<TextReader>(input);
}

}  // namespace skippr

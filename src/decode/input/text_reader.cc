#include "decode/input/text_reader.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/stop.h"
#include "decode/formats/json_framer.h"
#include "decode/formats/json_rows.h"
#include "decode/input/csv_reading.h"
#include "decode/input/encoding.h"
#include "decode/input/file_end.h"
#include "decode/input/format.h"
#include "decode/input/text_origin.h"

namespace skippr {
namespace {

constexpr std::size_t kSkipBytes = 4 << 20;

class TextReader final : public FileReader {
 public:
  TextReader(const InputFile& input, std::optional<Rendering> rendering, BegunContent begun = {})
      : options_(input.options),
        limits_(input.limits),
        stop_(input.stop),
        file_bytes_read_(std::move(begun.position)),
        origin_(input, std::move(rendering), std::move(begun.content)),
        text_(origin_.open(*file_bytes_read_), limits_) {
    const std::string_view head = text_.fill_head();
    origin_.check_head(head);
    head_ = Checksum::of(head.substr(0, ReadPosition::kHeadBytes));
    std::string_view format = options_.format;
    if (origin_.rendering()) format = is_sheet() ? "csv" : "json";
    if (format.empty()) format = detect_text_format(head, head.size() < kTextHeadBytes, input.name);
    is_csv_ = format == "csv";
  }

  Resumption resume(const ReadPosition& position, const std::stop_token& stop) override {
    const TextState state = TextState::parse(position.state);
    // What a file's first lines were taken for binds nothing until it has given rows.
    const bool starts_over = state.csv && !state.csv->has_rows;
    read_head(starts_over ? std::nullopt : std::optional(state));
    is_at_start_ = starts_over;
    is_resumed_ = true;
    Resumption outcome = skip_to(position, stop);
    if (outcome == Resumption::kRewritten && origin_.follows_encoding_option()) {
      if (const auto decoded = origin_.convert_position(position, stop)) {
        text_ = reopen(*file_bytes_read_);
        outcome = skip_to(*decoded, stop);
      }
    }
    if (outcome == Resumption::kRewritten) return outcome;
    if (starts_over) {
      text_ = reopen(*file_bytes_read_);
      return Resumption::kResumed;
    }
    if (outcome != Resumption::kResumed || !csv_) return outcome;
    // Titles or units pass for rows until the data is written.
    const std::size_t above_data = csv_->sniffed().bytes_above_data;
    const bool gave_no_data = above_data > 0 && std::cmp_less_equal(position.bytes, above_data);
    return gave_no_data || belies_old_rows() ? Resumption::kCut : outcome;
  }

  bool rewind_without_encoding() override {
    if (!origin_.follows_encoding_option()) return false;
    origin_.forget_encoding();
    text_ = reopen(*file_bytes_read_);
    return true;
  }

  std::optional<std::uint64_t> checksum_through(std::int64_t bytes,
                                                const std::stop_token& stop) override {
    while (text_.offset() < bytes) {
      throw_if_stopped(stop);
      const auto skipped = text_.fill(std::min<std::size_t>(kSkipBytes, bytes - text_.offset()));
      if (skipped.empty()) return std::nullopt;
      text_.consume(skipped.size());
    }
    return text_.checksum().digest();
  }

  bool ends_within(std::size_t bytes) override { return text_.fill(bytes).size() < bytes; }

  std::optional<Chunk> next(std::size_t bytes) override {
    if (!std::exchange(has_begun_, true)) begin();
    Chunk chunk{.content = json_,
                .offset = text_.offset(),
                .first_line = text_.lines() + 1,
                .line_end = text_.line_end()};
    chunk.text = cut(bytes);
    // A header alone makes a table.
    const bool is_heading = is_at_start_ && !is_resumed_ && !is_waiting_ && has_columns();
    if (chunk.text.empty() && !is_heading) return std::nullopt;
    if (std::exchange(is_at_start_, false) && csv_)
      chunk.outer_rows = csv_->sniffed().head.outer_rows;
    origin_.check_text(chunk.text);
    chunk.storage = text_.storage();
    text_.consume(chunk.text.size());
    if (!csv_) return chunk;
    require_sound_header();
    if (csv_->is_misread()) {
      throw Error(ErrorKind::kSource, "its new rows show that its earlier ones were misread",
                  "Load it again with `sync --full-refresh`.");
    }
    chunk.content = csv_->shape();
    if (text_.offset() == end_) chunk.outer_rows.append_range(std::exchange(footer_, {}));
    return chunk;
  }

  bool is_divisible() const override {
    return origin_.is_divisible() && (!csv_ || csv_->follows_from_head());
  }

  bool confine(const TextRange& range) override {
    if (!origin_.is_divisible()) return false;
    read_head(std::nullopt);
    if (csv_) csv_->survey_head_only();
    const char line_end = text_.line_end();
    text_ = TextWindow(origin_.open(range, *file_bytes_read_), limits_, range.begin,
                       range.first_line - 1);
    text_.set_line_end(line_end);
    is_confined_ = has_begun_ = true;
    is_at_start_ = range.begin == data_offset_;
    json_.in_array = range.in_array;
    return range.begin >= data_offset_;
  }

  void wait_for_record_end(const std::function<bool()>& is_being_written) override {
    // A compressed file that is being written shows as damaged.
    if (!origin_.is_atomic()) is_being_written_ = is_being_written;
  }

  bool is_waiting() const override { return is_waiting_; }

  ReadPosition position() const override {
    const std::int64_t bytes = text_.offset();
    TextState state{.unfinished = bytes >= end_.value_or(0) ? unfinished_ : 0,
                    .in_array = json_.in_array};
    if (csv_) state.csv = csv_->state(/*has_rows=*/bytes > data_offset_);
    return {.bytes = bytes,
            .checksum = text_.checksum().digest(),
            .head = bytes >= ReadPosition::kHeadBytes ? head_ : 0,
            .state = state.spell()};
  }

  bool is_atomic() const override { return origin_.is_atomic(); }
  std::int64_t file_bytes_read() const override { return *file_bytes_read_; }

  std::vector<std::string> take_warnings() override {
    const std::optional<Rendering>& rendering = origin_.rendering();
    if (rendering && rendering->take_warnings) warnings_.append_range(rendering->take_warnings());
    return std::exchange(warnings_, {});
  }

 private:
  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

  bool is_sheet() const {
    return origin_.rendering() && origin_.rendering()->form == Rendering::Form::kSheet;
  }

  bool has_columns() const {
    return csv_ ? !csv_->shape()->columns.empty() : json_.header && !json_.header->empty();
  }

  /// Once it is so it stays so, since the head may have been read on that understanding.
  bool is_being_written() {
    was_being_written_ = was_being_written_ || (is_being_written_ && is_being_written_());
    return was_being_written_;
  }

  TextWindow reopen(std::int64_t& file_position) {
    TextWindow text(origin_.open(file_position), limits_);
    text.fill_head();
    return text;
  }

  void read_head(const std::optional<TextState>& earlier) {
    has_read_head_ = true;
    if (!is_csv_) return read_json_head();
    CsvPasses::Access access{.reopen = [this] { return reopen(pass_bytes_read_); },
                             .is_being_written = [this] { return is_being_written(); },
                             .stop = stop_};
    SniffedCsv sniffed =
        read_csv_head(text_, options_.csv, is_sheet(), earlier, access.is_being_written);
    sniffed.head.shape.must_be_utf8 = origin_.encoding().empty();
    data_offset_ = static_cast<std::int64_t>(sniffed.head.data_offset);
    csv_.emplace(std::move(sniffed), options_, std::move(access),
                 earlier ? earlier->csv : std::nullopt);
  }

  void read_json_head() {
    if (origin_.rendering()) {
      json_.types = JsonTypes::kCells;
      return;
    }
    const std::string_view head = text_.fill(kTextHeadBytes);
    if (auto rows =
            sniff_json_rows(head, head.size() < kTextHeadBytes, options_.csv.header, limits_)) {
      json_ = std::move(rows->shape);
      data_offset_ = static_cast<std::int64_t>(rows->data_offset);
    } else {
      json_.arrays = holds_json_arrays(head);
    }
    json_.types = options_.json_types;
  }

  void begin() {
    if (!has_read_head_) read_head(std::nullopt);
    if (text_.offset() < data_offset_) {
      const std::string_view header = text_.fill(data_offset_ - text_.offset());
      origin_.check_text(header);
      text_.consume(header.size());
    }
    if (!csv_ || (is_resumed_ && text_.fill(1).empty())) return;
    if (const std::optional<Error>& doubt = csv_->sniffed().head.doubt) throw Error(*doubt);
    csv_->survey();
  }

  /// Goes by the first of the new rows. What later ones show, next() throws.
  bool belies_old_rows() {
    has_begun_ = true;
    begin();
    const std::string_view text = text_.fill(kTextHeadBytes + csv_->tail().bytes());
    csv_->notice_quoting(text);
    csv_->notice_notation(text);
    return csv_->is_misread();
  }

  /// A name that is not UTF-8 matters only once there are new rows.
  void require_sound_header() {
    if (std::exchange(has_checked_header_, true)) return;
    const auto is_sound = [](const CsvShape::Column& column) { return is_utf8(column.key); };
    if (std::ranges::all_of(csv_->shape()->columns, is_sound)) return;
    if (origin_.encoding().empty()) {
      require_utf8(csv_->sniffed().text.substr(0, data_offset_), 1, text_.line_end());
    }
    throw Error(ErrorKind::kSource, fmt::format("the header is not valid {}", origin_.encoding()),
                "Set the source's `encoding` to the one that the file is saved in.");
  }

  Resumption skip_to(const ReadPosition& position, const std::stop_token& stop) {
    const TextState state = TextState::parse(position.state);
    if (!checksum_through(position.bytes - state.unfinished, stop)) return Resumption::kRewritten;
    const auto unfinished = static_cast<std::size_t>(state.unfinished);
    const std::string_view rest = text_.fill(unfinished + 1);
    Checksum whole = text_.checksum();
    whole.update(rest.substr(0, unfinished));
    if (whole.digest() != position.checksum) return Resumption::kRewritten;
    if (text_.offset() >= data_offset_) json_.in_array = state.in_array;
    if (rest.size() == unfinished) {
      unfinished_ = state.unfinished;
      text_.consume(unfinished);
      return Resumption::kResumed;
    }
    if (unfinished == 0) {
      // Up to format version 3, a CSV row with no line end was not counted as unfinished.
      const bool is_in_row =
          csv_ && text_.offset() > data_offset_ && !is_line_end(text_.last_consumed());
      return is_in_row && !is_line_end(rest.front()) ? Resumption::kCut : Resumption::kResumed;
    }
    const std::string_view text = fill_past(unfinished);
    const std::optional<std::size_t> start = rejoin(text, unfinished, framing());
    if (!start) return Resumption::kCut;
    text_.consume(*start);
    return Resumption::kResumed;
  }

  Framing framing() const {
    return {csv_ ? csv_->shape().get() : nullptr, json_, limits_.max_nesting};
  }

  /// How much of `text` is sure to be whole records. `json` becomes the state there.
  std::size_t last_boundary(std::string_view text, JsonShape& json) {
    if (!csv_) return last_json_boundary(text, json, limits_.max_nesting);
    csv_->notice_quoting(text);
    return last_csv_boundary(text, csv_->shape()->dialect);
  }

  /// Enough text to tell where each record ends that begins within the next `bytes`.
  std::string_view fill_past(std::size_t bytes) {
    for (std::size_t size = bytes + kTextHeadBytes;; size = text_.grow(size)) {
      const std::string_view text = text_.fill(size);
      JsonShape json = json_;
      if (last_boundary(text, json) >= bytes || text.size() < size) return text;
    }
  }

  /// The next whole records: about `size` bytes, or as many more as the first one takes.
  std::string_view cut(std::size_t size) {
    const std::size_t reserve = csv_ && !is_confined_ ? csv_->tail().bytes() + 1 : 0;
    for (; !end_; size = text_.grow(size)) {
      const std::string_view text = text_.fill(size + reserve, reserve);
      if (text.size() < size + reserve) {
        end_ =
            text_.offset() + static_cast<std::int64_t>(is_confined_ ? text.size() : cut_end(text));
        break;
      }
      if (const std::size_t boundary = last_boundary(text.substr(0, size), json_)) {
        if (csv_) csv_->notice_rows(text.substr(0, boundary), text_.offset());
        return text.substr(0, boundary);
      }
    }
    // Only what was kept back for a footer can be more than was asked for.
    const std::string_view rest = text_.fill(*end_ - text_.offset());
    const std::size_t whole = rest.size() - std::min<std::size_t>(rest.size(), unfinished_);
    for (; csv_ && size < whole; size *= 2) {
      const std::size_t boundary = last_boundary(rest.substr(0, size), json_);
      if (boundary > 0) return rest.substr(0, boundary);
    }
    return rest;
  }

  /// How much of the file's last `text` can be read now.
  std::size_t cut_end(std::string_view text) {
    if (text.empty() && !json_.in_array) return 0;
    if (csv_) csv_->notice_quoting(text);
    const FileEnd end = divide_end(text, framing());
    json_ = end.json;
    is_waiting_ = (end.unfinished > 0 || end.is_in_open_array) && is_being_written();
    if (end.is_in_open_array && !is_waiting_) {
      warnings_.emplace_back("the file ends inside its array; it may be cut short");
    }
    std::size_t size = end.whole + (is_waiting_ ? 0 : end.unfinished);
    if (csv_)
      size = csv_->notice_end(text.substr(0, size), text_.offset(), text_.last_consumed(), footer_);
    if (!text.empty()) unfinished_ = static_cast<std::int64_t>(size - std::min(size, end.whole));
    return size;
  }

  const ReadOptions& options_;
  Limits limits_;
  std::stop_token stop_;
  std::unique_ptr<std::int64_t> file_bytes_read_;
  std::int64_t pass_bytes_read_ = 0;
  TextOrigin origin_;
  TextWindow text_;
  std::uint64_t head_ = 0;

  bool is_csv_ = false;
  /// Nothing for JSON, and until the head has been read.
  std::optional<CsvReading> csv_;
  JsonShape json_;
  std::int64_t data_offset_ = 0;
  /// Where the records that can be read now end, once that is known.
  std::optional<std::int64_t> end_;
  /// How many of the bytes before that are unfinished.
  std::int64_t unfinished_ = 0;
  std::vector<OuterRow> footer_;

  bool has_read_head_ = false;
  bool has_begun_ = false;
  bool has_checked_header_ = false;
  /// No record of the file has been given, by this reader or another.
  bool is_at_start_ = true;
  bool is_resumed_ = false;
  bool is_confined_ = false;

  std::function<bool()> is_being_written_;
  bool was_being_written_ = false;
  bool is_waiting_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<FileReader> open_text_reader(const InputFile& input) {
  return std::make_unique<TextReader>(input, std::nullopt);
}

std::unique_ptr<FileReader> continue_as_text(const InputFile& input, BegunContent begun) {
  return std::make_unique<TextReader>(input, std::nullopt, std::move(begun));
}

std::unique_ptr<FileReader> open_rendered(const InputFile& input, Rendering rendering) {
  return std::make_unique<TextReader>(input, std::move(rendering));
}

}  // namespace skippr

#include "decode/formats/json_parser.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <simdjson.h>

#include "base/error.h"
#include "decode/direct/json_writer.h"
#include "decode/formats/json_framer.h"
#include "decode/formats/json_row_keyer.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

using simdjson::error_code;

static_assert(kTextPadding >= simdjson::SIMDJSON_PADDING);

/// Parses one record at a time, so that a bad one spoils no other.
///
/// simdjson's first stage finds the tokens with vector instructions and checks strings and UTF-8.
/// The grammar is checked here, straight from that index: its DOM drops the text of numbers, which
/// the rules need, and its On-Demand iterators cost half as much again when every value is wanted.
class RecordParser {
 public:
  /// With `takes_rows`, a record may be an array.
  RecordParser(const Limits& limits, bool takes_rows)
      : max_nesting_(limits.max_nesting),
        max_values_(limits.max_record_values()),
        takes_rows_(takes_rows) {
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(
            kInitialCapacity, /*max_depth=*/1, indexer_) != simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
  }

  error_code parse(std::string_view text) {
    if (text.size() > indexer_->capacity()) SIMDJSON_TRY(indexer_->set_capacity(text.size()));
    SIMDJSON_TRY(indexer_->stage1(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                                  simdjson::stage1_mode::regular));
    text_ = text.data();
    end_ = text.end();
    find_escape(text_);
    if (next_escape_ != end_ && unescaped_.size() < text.size() + kTextPadding) {
      unescaped_.resize(text.size() + kTextPadding);
    }
    spare_ = unescaped_.data();
    Token first = indexer_->structural_indexes.get();
    last_ = first + indexer_->n_structural_indexes - 1;
    if (mark(first) == '{') return read_record<Kind::kStruct>(first);
    if (mark(first) == '[' && takes_rows_) return read_record<Kind::kList>(first);
    return simdjson::INCORRECT_TYPE;
  }

  const Node& record() const { return tape_.root(); }

 private:
  /// Points at a token's offset in the text. Null stands for failure.
  using Token = const std::uint32_t*;

  static constexpr std::size_t kInitialCapacity = 4096;
  static constexpr std::ptrdiff_t kManyTokens = 100'000;

  char mark(Token token) const { return text_[*token]; }

  /// The text of a token that is not the last, without the white space after it.
  std::string_view text_of(Token token) const {
    const char* end = text_ + token[1];
    while (end[-1] == ' ' || end[-1] == '\n' || end[-1] == '\r' || end[-1] == '\t') --end;
    return {text_ + *token, end};
  }

  /// Sizes the tape for a large record at once, since growing it would take three times the memory.
  [[gnu::noinline]] error_code make_room(Token first) {
    std::size_t values = 1;
    for (Token token = first; token != last_; ++token) {
      const char before = mark(token);
      const char next = mark(token + 1);
      if ((before == ',' || before == '[' || before == '{') && next != ']' && next != '}') ++values;
    }
    if (values > max_values_) return simdjson::OUT_OF_CAPACITY;
    tape_.reserve(values);
    return simdjson::SUCCESS;
  }

  Token fail(error_code error) {
    error_ = error;
    return nullptr;
  }

  template <Kind kKind>
  error_code read_record(Token first) {
    // The closing bracket stops every step below short of the end, except that of a container.
    if (mark(last_) != (kKind == Kind::kStruct ? '}' : ']')) return simdjson::TAPE_ERROR;
    tape_.clear();
    if (last_ - first > kManyTokens) [[unlikely]] {
      SIMDJSON_TRY(make_room(first));
    }
    error_ = simdjson::TAPE_ERROR;
    return read_container<kKind>(first, {}, 1) == last_ + 1 ? simdjson::SUCCESS : error_;
  }

  /// Returns the token after the container's closing bracket.
  template <Kind kKind>
  [[gnu::noinline]] Token read_container(Token token, std::string_view key, int depth) {
    constexpr char kClose = kKind == Kind::kStruct ? '}' : ']';
    if (depth > max_nesting_) return fail(simdjson::DEPTH_ERROR);
    const std::size_t container = tape_.open(key, kKind);
    if (mark(token + 1) == kClose) return token + 2;
    do {
      ++token;
      std::string_view name;
      if constexpr (kKind == Kind::kStruct) {
        if (mark(token) != '"' || mark(token + 1) != ':' || !read_string(token, name))
          return nullptr;
        token += 2;
      }
      token = read_value(token, name, depth);
      if (token == nullptr || token > last_) return nullptr;
    } while (mark(token) == ',');
    tape_.close(container);
    return mark(token) == kClose ? token + 1 : nullptr;
  }

  [[gnu::always_inline]] Token read_value(Token token, std::string_view key, int depth) {
    const char first = mark(token);
    if (first == '{') return read_container<Kind::kStruct>(token, key, depth + 1);
    if (first == '[') return read_container<Kind::kList>(token, key, depth + 1);
    if (token == last_) return nullptr;
    Node& node = tape_.add(key);
    if (first == '"') {
      node.type.kind = Kind::kString;
      node.form = Form::kString;
      return read_string(token, node.text) ? token + 1 : nullptr;
    }
    const std::string_view text = text_of(token);
    if (first > '9' && (text == "true" || text == "false")) {
      node.type.kind = Kind::kBoolean;
      node.form = Form::kLiteral;
      node.text = text;
      node.integer = first == 't' ? 1 : 0;
      return token + 1;
    }
    const bool is_null = first == 'n' && text == "null";
    return is_null || read_number(text, node) ? token + 1 : fail(simdjson::NUMBER_ERROR);
  }

  [[gnu::always_inline]] bool read_string(Token token, std::string_view& content) {
    const std::string_view quoted = text_of(token);
    content = {quoted.begin() + 1, quoted.end() - 1};
    return next_escape_ >= content.end() || unescape(content);
  }

  void find_escape(const char* from) {
    const std::string_view rest(from, end_);
    next_escape_ = from + std::min(rest.find('\\'), rest.size());
  }

  [[gnu::noinline]] bool unescape(std::string_view& content) {
    auto* begin = reinterpret_cast<std::uint8_t*>(spare_);
    const auto* end = indexer_->parse_string(reinterpret_cast<const std::uint8_t*>(content.begin()),
                                             begin, /*allow_replacement=*/false);
    if (end == nullptr) return fail(simdjson::STRING_ERROR) != nullptr;
    find_escape(content.end());
    content = {spare_, spare_ + (end - begin)};
    spare_ += content.size();
    return true;
  }

  std::unique_ptr<simdjson::internal::dom_parser_implementation> indexer_;
  int max_nesting_;
  std::size_t max_values_;
  bool takes_rows_;
  Tape tape_;
  const char* text_ = nullptr;
  Token last_ = nullptr;
  const char* end_ = nullptr;
  /// The first backslash after the strings read so far, or `end_`.
  const char* next_escape_ = nullptr;
  /// Holds the record's strings that had escapes, up to `spare_`.
  std::string unescaped_;
  char* spare_ = nullptr;
  error_code error_ = simdjson::SUCCESS;
};

Failure explain(error_code error, std::string_view record, const Limits& limits) {
  if (error == simdjson::INCORRECT_TYPE && is_json(record)) {
    return {failure::kNotAnObject, "the record is not a JSON object"};
  }
  const auto invalid = [](const char* reason) {
    return Failure{failure::kInvalidJson, std::string("invalid JSON: ") + reason};
  };
  switch (error) {
    case simdjson::MEMALLOC: throw std::bad_alloc();
    case simdjson::DEPTH_ERROR: return nested_too_deeply(limits);
    case simdjson::OUT_OF_CAPACITY: return too_many_values(limits);
    case simdjson::UTF8_ERROR: return {failure::kInvalidText, "the record is not valid UTF-8"};
    case simdjson::STRING_ERROR: return invalid("a string has a bad escape or a lone surrogate");
    case simdjson::UNCLOSED_STRING: return invalid("a string is not closed");
    case simdjson::UNESCAPED_CHARS: return invalid("a string has an unescaped control character");
    case simdjson::NUMBER_ERROR: return invalid("a value is not a string, number, boolean or null");
    case simdjson::INCORRECT_TYPE: return invalid("the record does not start with {");
    default: return invalid("a bracket, comma, colon or quote is missing or misplaced");
  }
}

[[noreturn]] void throw_overrun(const Chunk& chunk, std::string_view record) {
  const std::string_view before(chunk.text.begin(), record.begin());
  throw Error(ErrorKind::kSource,
              fmt::format("line {}: the element at byte {} has a string or a bracket that is not "
                          "closed, so the rest of its array cannot be read",
                          chunk.first_line + count_lines(before, chunk.line_end),
                          chunk.offset + std::ssize(before)),
              "Mend that element. Nothing from there on has been loaded.");
}

/// `chunk` is null unless an overrun is to be thrown.
void parse_records(std::string_view text, const JsonShape& layout, const Limits& limits,
                   RecordSink& receiver, const Chunk* chunk) {
  std::optional<JsonRowKeyer> keyer;
  RecordSink& sink = layout.header ? keyer.emplace(*layout.header, receiver) : receiver;
  JsonFramer framer(text, layout, limits.max_nesting, /*complete=*/true);
  RecordParser parser(limits, /*takes_rows=*/keyer.has_value());
  bool expect_lines = true;
  DirectRuns runs(sink);
  DirectJsonWriter direct(text, limits);
  for (;;) {
    runs.take([&](RowWriter& writer) { return direct.write(framer, writer); });
    if (!framer.seek()) break;
    const std::string_view line = expect_lines ? framer.guess_line() : std::string_view();
    if (!line.empty() && parser.parse(line) == simdjson::SUCCESS) {
      framer.skip(line);
      sink.accept(parser.record(), line);
      continue;
    }
    const std::string_view record = framer.take().value_or("");
    expect_lines = framer.filled_its_line(record);
    if (const error_code error = parser.parse(record); error != simdjson::SUCCESS) {
      if (chunk != nullptr && framer.overran_its_element(record)) throw_overrun(*chunk, record);
      sink.reject(explain(error, record, limits), record);
    } else {
      sink.accept(parser.record(), record);
    }
  }
}

}  // namespace

void parse_json(std::string_view text, const JsonShape& layout, const Limits& limits,
                RecordSink& sink) {
  parse_records(text, layout, limits, sink, nullptr);
}

void parse_json(const Chunk& chunk, const Limits& limits, RecordSink& sink) {
  parse_records(chunk.text, std::get<JsonShape>(chunk.content), limits, sink, &chunk);
}

bool is_json(std::string_view text) {
  simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size()).error() == simdjson::SUCCESS;
}

}  // namespace skippr

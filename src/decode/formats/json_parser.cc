#include "decode/formats/json_parser.h"

#include <string>

#include <simdjson.h>

#include "decode/formats/json_framer.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

static_assert(kTextPadding >= simdjson::SIMDJSON_PADDING);

/// Parses one record at a time, so that a bad one spoils no other. simdjson finds the tokens and
/// checks the structure and the UTF-8; scalars are read here, because the rules need their text.
class RecordParser {
 public:
  explicit RecordParser(int max_nesting) : max_nesting_(max_nesting) {}

  error_code parse(std::string_view text) {
    tape_.clear();
    end_ = text.end();
    has_escapes_ = text.contains('\\');
    ondemand::document document;
    SIMDJSON_TRY(parser_.iterate(text, text.size() + kTextPadding).get(document));
    ondemand::object object;
    SIMDJSON_TRY(document.get_object().get(object));
    SIMDJSON_TRY(read_object(object, {}, 1));
    return document.at_end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  const Node& record() const { return tape_.root(); }

 private:
  [[gnu::flatten]] error_code read_object(ondemand::object& object, std::string_view key,
                                          int depth) {
    const std::size_t container = tape_.open(key, Kind::kStruct);
    for (auto result : object) {
      SIMDJSON_TRY(result.error());
      ondemand::field member = result.value_unsafe();
      std::string_view name = member.escaped_key();
      if (has_escapes_ && name.contains('\\')) SIMDJSON_TRY(member.unescaped_key().get(name));
      SIMDJSON_TRY(read_value(member.value(), name, depth));
    }
    tape_.close(container);
    return simdjson::SUCCESS;
  }

  [[gnu::noinline]] error_code read_container(ondemand::value& value, char bracket,
                                              std::string_view key, int depth) {
    if (depth > max_nesting_) return simdjson::DEPTH_ERROR;
    if (bracket == '{') {
      ondemand::object object;
      SIMDJSON_TRY(value.get_object().get(object));
      return read_object(object, key, depth);
    }
    ondemand::array array;
    SIMDJSON_TRY(value.get_array().get(array));
    const std::size_t container = tape_.open(key, Kind::kList);
    for (auto result : array) {
      SIMDJSON_TRY(result.error());
      SIMDJSON_TRY(read_value(result.value_unsafe(), {}, depth));
    }
    tape_.close(container);
    return simdjson::SUCCESS;
  }

  [[gnu::always_inline]] error_code read_value(ondemand::value value, std::string_view key,
                                               int depth) {
    std::string_view token = value.raw_json_token();
    // If brackets are left open, simdjson reads on into what it takes for padding.
    if (token.data() >= end_) return simdjson::TAPE_ERROR;
    const char first = *token.data();
    if (first == '{' || first == '[') {
      // Only a copy has its address taken, so that the iterators stay in registers for scalars.
      ondemand::value container = value;
      return read_container(container, first, key, depth + 1);
    }
    // simdjson would skip a value followed by a colon as if it were a key.
    if (*token.end() == ':' || token.empty()) return simdjson::TAPE_ERROR;
    while (token.size() > 1 && is_space(token.back())) token.remove_suffix(1);

    Node& node = tape_.add(key);
    if (first == '"') {
      node.type.kind = Kind::kString;
      node.form = Form::kString;
      node.text = {token.data() + 1, token.size() - 2};
      const bool escaped = has_escapes_ && node.text.contains('\\');
      return escaped ? value.get_string().get(node.text) : simdjson::SUCCESS;
    }
    if (token == "true" || token == "false") {
      node.type.kind = Kind::kBoolean;
      node.form = Form::kLiteral;
      node.text = token;
      node.integer = first == 't' ? 1 : 0;
      return simdjson::SUCCESS;
    }
    return token == "null" || read_number(token, node) ? simdjson::SUCCESS : simdjson::NUMBER_ERROR;
  }

  static bool is_space(char c) {
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
  }

  ondemand::parser parser_;
  Tape tape_;
  int max_nesting_;
  const char* end_ = nullptr;
  bool has_escapes_ = false;
};

Failure explain(error_code error, std::string_view record, const Limits& limits) {
  if (!record.starts_with('{') && is_json(record)) {
    return {failure::kNotAnObject, "the record is not a JSON object"};
  }
  const auto invalid = [](const char* reason) {
    return Failure{failure::kInvalidJson, std::string("invalid JSON: ") + reason};
  };
  switch (error) {
    case simdjson::MEMALLOC: throw std::bad_alloc();
    case simdjson::DEPTH_ERROR: return nested_too_deeply(limits);
    case simdjson::UTF8_ERROR: return {failure::kInvalidText, "the record is not valid UTF-8"};
    case simdjson::STRING_ERROR: return invalid("a string has a bad escape or a lone surrogate");
    case simdjson::UNCLOSED_STRING: return invalid("a string is not closed");
    case simdjson::UNESCAPED_CHARS: return invalid("a string has an unescaped control character");
    case simdjson::NUMBER_ERROR: return invalid("a value is not a string, number, boolean or null");
    case simdjson::INCORRECT_TYPE: return invalid("the record does not start with {");
    default: return invalid("a bracket, comma, colon or quote is missing or misplaced");
  }
}

}  // namespace

void parse_json(std::string_view text, JsonLayout layout, const Limits& limits, RecordSink& sink) {
  JsonFramer framer(text, layout, limits.max_nesting, /*complete=*/true);
  RecordParser parser(limits.max_nesting);
  bool expect_lines = true;
  while (framer.seek()) {
    const std::string_view line = expect_lines ? framer.guess_line() : std::string_view();
    if (!line.empty() && parser.parse(line) == simdjson::SUCCESS) {
      framer.skip(line);
      sink.accept(parser.record(), line);
      continue;
    }
    const std::string_view record = framer.take().value_or("");
    expect_lines = framer.filled_its_line(record);
    if (const error_code error = parser.parse(record); error != simdjson::SUCCESS) {
      sink.reject(explain(error, record, limits), record);
    } else {
      sink.accept(parser.record(), record);
    }
  }
}

bool is_json(std::string_view text) {
  simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size()).error() == simdjson::SUCCESS;
}

}  // namespace skippr

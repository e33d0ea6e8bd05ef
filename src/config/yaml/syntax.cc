#include "config/yaml/syntax.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <simdutf.h>

#include "base/text.h"
#include "config/yaml/scan.h"

namespace skippr::yaml {
namespace {

bool starts_with_brace(std::string_view text) {
  return text.substr(skip_blanks(text, 0)).starts_with('{');
}

/// Removes one of `characters` from the front of `text`, if one is there.
bool take(std::string_view& text, std::string_view characters) {
  const bool found = !text.empty() && characters.contains(text.front());
  if (found) text.remove_prefix(1);
  return found;
}

bool take_digits(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(count);
  return count > 0;
}

/// The code unit of the `\uXXXX` at `at`, or 0.
unsigned escaped_unit(std::string_view text, std::size_t at) {
  unsigned unit = 0;
  if (at + 6 <= text.size() && text.substr(at, 2) == "\\u") {
    const char* digits = &text[at + 2];
    std::from_chars(digits, digits + 4, unit, 16);
  }
  return unit;
}

std::string join_surrogates_in_string(std::string_view quoted) {
  constexpr unsigned kHigh = 0xd800;
  constexpr unsigned kLow = 0xdc00;
  constexpr unsigned kRange = 0x400;
  std::string joined;
  for (std::size_t at = 0; at < quoted.size();) {
    const unsigned high = escaped_unit(quoted, at) - kHigh;
    const unsigned low = escaped_unit(quoted, at + 6) - kLow;
    if (high < kRange && low < kRange) {
      joined += fmt::format("\\U{:08x}", 0x10000 + (high * kRange) + low);
      at += 12;
    } else {
      const std::size_t length = quoted[at] == '\\' ? 2 : 1;
      joined += quoted.substr(at, length);
      at += length;
    }
  }
  joined.resize(quoted.size(), ' ');
  return joined;
}

struct Debris {
  std::string_view name;
  std::string_view cure;
};

/// What copying from a web page or a chat leaves in `line`, where it breaks the syntax.
std::optional<Debris> pasting_debris(std::string_view line) {
  if (line.starts_with("```")) return Debris{"a Markdown code fence", "Remove the line."};
  const std::string_view lead = line.substr(0, line.find("\u00a0"));
  const bool follows_key = lead.ends_with(':') && lead.find(':') + 1 == lead.size();
  if (lead == line || lead.contains('#') || !(follows_key || trim(lead).empty()))
    return std::nullopt;
  return Debris{"a no-break space (U+00A0)", "Type ordinary spaces in its place."};
}

}  // namespace

Lines::Lines(std::string_view text, Place file) : text_(text), file_(std::move(file)) {
  for (std::size_t at = 0; at < text.size(); at = next_line(text, at)) starts_.push_back(at);
}

int Lines::line_of(std::size_t at) const {
  return static_cast<int>(std::ranges::upper_bound(starts_, at) - starts_.begin());
}

void Lines::fail(std::size_t at, std::string_view message, std::string_view hint) const {
  Place{.file = file_.file, .line = line_of(at)}.fail(message, hint);
}

void Lines::fail_tab(std::size_t at) const {
  fail(at, "this line is indented with a tab", "YAML allows only spaces there.");
}

void Lines::fail_syntax(std::size_t at, std::string_view complaint) const {
  at = std::min(at, text_.size());
  const std::size_t start = line_start(text_, at);
  const std::string_view line = text_.substr(start, line_end(text_, at) - start);
  if (!starts_with_brace(text_)) {
    for (const std::size_t earlier : starts_) {
      if (earlier > at) break;
      const std::size_t first = text_.find_first_not_of(" \t", earlier);
      const bool has_content = first < line_end(text_, earlier) && text_[first] != '#';
      if (has_content && line_before(text_, first).contains('\t')) fail_tab(earlier);
      if (const auto debris =
              pasting_debris(text_.substr(earlier, line_end(text_, earlier) - earlier)))
        fail(earlier, fmt::format("this line has {}", debris->name), debris->cure);
    }
  }
  // What follows a colon in yaml-cpp's messages is a piece of the text, and may be a secret.
  fail(at, fmt::format("invalid YAML: {}", complaint.substr(0, complaint.find(':'))),
       line.contains("${") ? R"(Inside { } or [ ], put a reference in quotes: "${NAME}".)"
                           : "Check the indentation here, and put single quotes around text that "
                             "starts with punctuation or holds ': ' or a backslash.");
}

void Lines::check_characters() const {
  const simdutf::result utf8 = simdutf::validate_utf8_with_errors(text_.data(), text_.size());
  if (utf8.error != simdutf::SUCCESS) fail(utf8.count, "invalid UTF-8", "Save the file as UTF-8.");
  for (std::size_t at = 0; at < text_.size(); ++at) {
    const auto c = static_cast<unsigned char>(text_[at]);
    if (c >= ' ' || c == '\t' || c == '\n' || text_.substr(at).starts_with("\r\n")) continue;
    fail(at, fmt::format("control character \\x{:02x}", c),
         "Remove it, or write it as that escape in double quotes. Lines end in LF or CRLF.");
  }
}

ConfigValue::Kind plain_kind(std::string_view text) {
  using enum ConfigValue::Kind;
  if (equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false")) return kBoolean;
  take(text, "-");
  if (!take(text, "0") && !take_digits(text)) return kText;
  if (text.empty()) return kInteger;
  if (take(text, ".") && !take_digits(text)) return kText;
  if (take(text, "eE")) {
    take(text, "+-");
    if (!take_digits(text)) return kText;
  }
  return text.empty() ? kReal : kText;
}

std::string join_surrogates(std::string text) {
  if (!starts_with_brace(text)) return text;
  for (std::size_t at = 0; (at = skip_blanks(text, at)) < text.size();) {
    const bool quoted = text[at] == '"' || text[at] == '\'';
    const std::size_t end = quoted ? quoted_end(text, at).value_or(text.size()) : at + 1;
    if (text[at] == '"') {
      text.replace(at, end - at, join_surrogates_in_string(text.substr(at, end - at)));
    }
    at = end;
  }
  return text;
}

}  // namespace skippr::yaml

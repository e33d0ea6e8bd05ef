#include "config/yaml/scan.h"

#include <algorithm>

namespace skippr::yaml {
namespace {

bool is_white(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

}  // namespace

std::size_t line_start(std::string_view text, std::size_t at) {
  return text.substr(0, at).rfind('\n') + 1;
}

std::size_t line_end(std::string_view text, std::size_t at) {
  return std::min(text.find_first_of("\r\n", at), text.size());
}

std::size_t next_line(std::string_view text, std::size_t at) {
  const std::size_t end = text.find('\n', at);
  return end == std::string_view::npos ? text.size() : end + 1;
}

std::string_view line_before(std::string_view text, std::size_t at) {
  return text.substr(0, at).substr(line_start(text, at));
}

std::size_t skip_blanks(std::string_view text, std::size_t at, std::string_view also) {
  while (at < text.size() && (is_white(text[at]) || text[at] == '#' || also.contains(text[at]))) {
    at = text[at] == '#' ? next_line(text, at) : at + 1;
  }
  return at;
}

std::string_view word_at(std::string_view text, std::size_t at) {
  text.remove_prefix(at);
  return text.substr(0, text.find_first_of(" \t\r\n,[]{}"));
}

std::size_t skip_properties(std::string_view text, std::size_t at) {
  while (at < text.size() && (text[at] == '&' || text[at] == '!')) {
    at = skip_blanks(text, at + word_at(text, at).size());
  }
  return at;
}

std::optional<std::size_t> quoted_end(std::string_view text, std::size_t at) {
  const char quote = text[at];
  for (++at; at < text.size(); ++at) {
    if (quote == '"' ? text[at] == '\\' : text.substr(at).starts_with("''")) {
      ++at;
    } else if (text[at] == quote) {
      return at + 1;
    }
  }
  return std::nullopt;
}

std::size_t unquoted_end(std::string_view text, std::size_t at, std::string_view value) {
  auto left = std::ssize(value) - std::ranges::count_if(value, is_white);
  for (; left > 0 && at < text.size(); ++at) left -= is_white(text[at]) ? 0 : 1;
  return at;
}

}  // namespace skippr::yaml

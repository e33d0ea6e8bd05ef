#include "sources/postgres/text_format.h"

#include <algorithm>
#include <cstddef>

namespace skippr::postgres::source {
namespace {

/// COPY TO writes no octal or hexadecimal escapes.
char unescaped(char letter) {
  switch (letter) {
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'v': return '\v';
    default: return letter;
  }
}

/// `scratch` must have room, so that earlier cells stay where they are.
Cell unescape(std::string_view field, std::string& scratch) {
  if (field == "\\N") return {};
  const std::size_t start = scratch.size();
  for (std::size_t slash = field.find('\\');
       slash != std::string_view::npos && slash + 1 < field.size(); slash = field.find('\\')) {
    scratch.append(field.substr(0, slash)).push_back(unescaped(field[slash + 1]));
    field.remove_prefix(slash + 2);
  }
  scratch.append(field);
  return Cell::of(std::string_view(scratch).substr(start));
}

/// Negative if it is no digit.
int hex_value(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  const int letter = (digit | 0x20) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

}  // namespace

void split_copy_line(std::string_view line, std::string& scratch, Tuple& cells) {
  cells.clear();
  scratch.clear();
  scratch.reserve(line.size());
  if (line.ends_with('\n')) line.remove_suffix(1);
  std::size_t slash = line.find('\\');
  for (std::size_t begin = 0; begin <= line.size();) {
    const std::size_t end = std::min(line.find('\t', begin), line.size());
    const std::string_view field = line.substr(begin, end - begin);
    if (slash < end) {
      cells.push_back(unescape(field, scratch));
      slash = line.find('\\', end);
    } else {
      cells.push_back(Cell::of(field));
    }
    begin = end + 1;
  }
}

bool split_array(std::string_view text, std::string& scratch, Tuple& cells) {
  cells.clear();
  scratch.clear();
  scratch.reserve(text.size());
  if (!text.starts_with('{') || text.starts_with("{{") || !text.ends_with('}')) return false;
  text = text.substr(1, text.size() - 2);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = scratch.size();
    const bool is_quoted = text[at] == '"';
    if (is_quoted) ++at;
    for (; at < text.size() && text[at] != (is_quoted ? '"' : ','); ++at) {
      if (text[at] == '\\') ++at;
      if (at == text.size()) return false;
      scratch += text[at];
    }
    if (is_quoted) ++at;
    const std::string_view element = std::string_view(scratch).substr(start);
    cells.push_back(!is_quoted && element == "NULL" ? Cell() : Cell::of(element));
  }
  return true;
}

bool read_bytea(std::string_view text, std::string& bytes) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) return false;
  text.remove_prefix(2);
  bytes.resize(text.size() / 2);
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const int high = hex_value(text[2 * index]);
    const int low = hex_value(text[(2 * index) + 1]);
    if (high < 0 || low < 0) return false;
    bytes[index] = static_cast<char>((high * 16) + low);
  }
  return true;
}

}  // namespace skippr::postgres::source

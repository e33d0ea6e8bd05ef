#include "sources/postgres/text_format.h"

#include <bit>
#include <utility>

#include "decode/vectors/blocks.h"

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

/// A bit for each tab, line feed and backslash in the block that `text` starts with.
[[gnu::flatten]] std::uint64_t find_marks(std::string_view text) {
  blocks::Block last;
  const char* const block = blocks::first_of(text, last);
  const auto find = [&](char mark) { return blocks::Sse2::find(block, mark); };
  return find('\t') | find('\n') | find('\\');
}

/// Negative if it is no digit.
int hex_value(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  const int letter = (digit | 0x20) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

}  // namespace

std::optional<std::size_t> split_copy_lines(std::string_view lines, std::size_t width,
                                            std::string& scratch, Tuple& cells) {
  cells.clear();
  scratch.clear();
  scratch.reserve(lines.size());
  const char* field = lines.data();
  std::size_t row_start = 0;
  bool has_escape = false;
  for (std::size_t at = 0; at < lines.size(); at += blocks::kSize) {
    for (std::uint64_t marks = find_marks(lines.substr(at)); marks != 0; marks &= marks - 1) {
      const char* const mark = lines.data() + at + std::countr_zero(marks);
      if (*mark == '\\') {
        has_escape = true;
        continue;
      }
      const std::string_view text(field, mark);
      if (std::exchange(has_escape, false)) {
        cells.push_back(unescape(text, scratch));
      } else {
        cells.emplace_back(Cell::State::kText, text);
      }
      field = mark + 1;
      if (*mark != '\n') continue;
      if (cells.size() - row_start != width) return cells.size() - row_start;
      row_start = cells.size();
    }
  }
  if (field == lines.data() + lines.size() && row_start == cells.size()) return std::nullopt;
  return cells.size() - row_start;
}

bool split_array(std::string_view text, std::string& scratch, Tuple& cells) {
  cells.clear();
  scratch.clear();
  if (!text.starts_with('{') || text.starts_with("{{") || !text.ends_with('}')) return false;
  scratch.reserve(text.size());
  text = text.substr(1, text.size() - 2);
  for (std::size_t at = 0; at < text.size(); ++at) {
    // Only an element in quotes has escapes.
    if (text[at] != '"') {
      const std::string_view element = text.substr(at, text.find(',', at) - at);
      if (element == "NULL") {
        cells.emplace_back();
      } else {
        cells.emplace_back(Cell::State::kText, element);
      }
      at += element.size();
      continue;
    }
    const std::size_t start = scratch.size();
    for (++at; at < text.size() && text[at] != '"'; ++at) {
      if (text[at] == '\\') ++at;
      if (at == text.size()) return false;
      scratch += text[at];
    }
    ++at;
    cells.push_back(Cell::of(std::string_view(scratch).substr(start)));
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

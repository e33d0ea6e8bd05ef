#include "io/plain_xml.h"

#include <array>
#include <cstring>

namespace skippr {
namespace {

using CharacterSet = std::array<bool, 256>;

constexpr CharacterSet printable_ascii_except(std::string_view excluded) {
  CharacterSet set{};
  for (char c = ' '; c <= '~'; ++c) set[static_cast<unsigned char>(c)] = !excluded.contains(c);
  return set;
}

constexpr CharacterSet kPlainText = printable_ascii_except("<>&");
constexpr CharacterSet kPlainValue = printable_ascii_except("<&\"");
constexpr CharacterSet kPlainName = printable_ascii_except(" !\"#$%&'()*+,/;<=>?@[\\]^`{|}~");

/// No set has the zero that ends the text.
const char* skip_all(const CharacterSet& set, const char* at) {
  while (set[static_cast<unsigned char>(*at)]) ++at;
  return at;
}

/// A name cannot start with a digit, a hyphen or a full stop.
const char* skip_plain_name(const char* at) { return *at < 'A' ? at : skip_all(kPlainName, at); }

}  // namespace

void PlainXmlScanner::set_text(const std::string& text) {
  text_ = text.c_str();
  copy_ = text;
}

std::size_t PlainXmlScanner::scan(std::size_t offset) {
  events_.clear();
  attributes_.clear();
  const char* begin = text_ + offset;
  const char* end = *begin == '<' ? scan_element(begin, 0) : nullptr;
  return end != nullptr ? end - begin : 0;
}

const char* PlainXmlScanner::scan_element(const char* at, int depth) {
  constexpr int kMaxDepth = 8;
  const char* name = at + 1;
  at = skip_plain_name(name);
  if (at == name || depth == kMaxDepth) return nullptr;
  const std::string_view tag(name, at);
  const std::size_t first = attributes_.size();
  events_.emplace_back(Event::Kind::kStart, terminated(name, at), first);
  while (at[0] == ' ' && at[1] != '/') {
    at = scan_attribute(at + 1, first);
    if (at == nullptr) return nullptr;
  }
  attributes_.push_back(nullptr);
  if (*at == ' ') ++at;
  if (*at == '>') {
    at = scan_content(at + 1, depth);
    if (at == nullptr) return nullptr;
    for (const char letter : tag) {
      if (*at++ != letter) return nullptr;
    }
  } else if (*at++ != '/') {
    return nullptr;
  }
  events_.emplace_back(Event::Kind::kEnd);
  return *at == '>' ? at + 1 : nullptr;
}

const char* PlainXmlScanner::scan_attribute(const char* at, std::size_t first) {
  constexpr std::size_t kMaxAttributes = 16;
  const char* equals = skip_plain_name(at);
  if (equals == at || equals[0] != '=' || equals[1] != '"') return nullptr;
  const char* end = skip_all(kPlainValue, equals + 2);
  if (*end != '"' || attributes_.size() - first == 2 * kMaxAttributes) return nullptr;
  const char* name = terminated(at, equals).data();
  for (std::size_t index = first; index < attributes_.size(); index += 2) {
    const char* earlier = attributes_[index];
    if (*earlier == *at && std::strcmp(earlier, name) == 0) return nullptr;
  }
  attributes_.push_back(name);
  attributes_.push_back(terminated(equals + 2, end).data());
  return end + 1;
}

/// Stops after the `</` of the end tag.
const char* PlainXmlScanner::scan_content(const char* at, int depth) {
  while (at != nullptr) {
    const char* tag = skip_all(kPlainText, at);
    if (*tag != '<') return nullptr;
    if (tag != at) events_.emplace_back(Event::Kind::kText, std::string_view(at, tag));
    if (tag[1] == '/') return tag + 2;
    at = scan_element(tag, depth + 1);
  }
  return nullptr;
}

std::string_view PlainXmlScanner::terminated(const char* begin, const char* end) {
  copy_[end - text_] = '\0';
  return {copy_.data() + (begin - text_), copy_.data() + (end - text_)};
}

}  // namespace skippr

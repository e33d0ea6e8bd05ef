#include "schema/names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <vector>

#include <utf8proc.h>

namespace skippr {
namespace {

enum class Class : std::uint8_t { kSeparator, kUpper, kLower, kCaseless, kDigit, kMark };

Class classify(utf8proc_int32_t code) {
  switch (utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LT: return Class::kUpper;
    case UTF8PROC_CATEGORY_LL: return Class::kLower;
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO: return Class::kCaseless;
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_NL:
    case UTF8PROC_CATEGORY_NO: return Class::kDigit;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC: return Class::kMark;
    default: return Class::kSeparator;
  }
}

/// Composed (NFC), so that an accent typed either way gives one name. Bad bytes become spaces.
std::vector<utf8proc_int32_t> code_points(std::string_view text) {
  std::vector<utf8proc_int32_t> codes;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &code);
    codes.push_back(length > 0 ? code : ' ');
    text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), UTF8PROC_COMPOSE));
  return codes;
}

/// Whether the capital at `index` opens a word: `userId`, `line2Total`, `HTTPServer`, not `IDs`.
bool opens_word(const std::vector<utf8proc_int32_t>& codes, std::size_t index) {
  const auto at = [&](std::size_t i) {
    return i < codes.size() ? classify(codes[i]) : Class::kSeparator;
  };
  if (index == 0 || at(index) != Class::kUpper) return false;
  if (at(index - 1) == Class::kLower) return true;
  const bool starts_lower_run = at(index + 1) == Class::kLower;
  const bool is_plural =
      starts_lower_run && codes[index + 1] == 's' && at(index + 2) != Class::kLower;
  return starts_lower_run && !is_plural;
}

void append_utf8(std::string& text, utf8proc_int32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

bool is_meaningful(utf8proc_int32_t code) {
  const auto category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_SC || (category == UTF8PROC_CATEGORY_SM && code != '|') ||
         std::u32string_view(U"%#°‰").contains(static_cast<char32_t>(code));
}

}  // namespace

std::string table_name(std::string_view text) {
  const auto codes = code_points(text);
  std::string name;
  bool gap = false;
  for (std::size_t index = 0; index < codes.size(); ++index) {
    if (classify(codes[index]) == Class::kSeparator) {
      gap = true;
      continue;
    }
    if (!name.empty() && (gap || opens_word(codes, index))) name += '_';
    gap = false;
    append_utf8(name, utf8proc_tolower(codes[index]));
  }
  return name;
}

std::string column_name(std::string_view key) {
  std::string name(key.substr(0, key.find_first_not_of('_')));
  name += table_name(key);
  return name.empty() ? "column" : name;
}

std::string symbols_of(std::string_view key) {
  const auto codes = code_points(key);
  const auto is_in_word = [](utf8proc_int32_t code) { return classify(code) != Class::kSeparator; };
  const auto first = std::ranges::find_if(codes, is_in_word);
  const auto end = std::find_if(codes.rbegin(), codes.rend(), is_in_word).base();
  std::string symbols;
  for (auto code = codes.begin(); code != codes.end(); ++code) {
    // Between words a hyphen only parts them.
    const bool is_minus = *code == '-' && (code < first || code >= end);
    if (is_minus || is_meaningful(*code)) append_utf8(symbols, *code);
  }
  return symbols;
}

bool starts_with_letter(std::string_view text) {
  if (text.empty()) return false;
  const Class first = classify(code_points(text).front());
  return first == Class::kUpper || first == Class::kLower || first == Class::kCaseless;
}

std::string quote_identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

bool is_identifier_byte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x80 || code == '_' || std::isalnum(code) != 0;
}

std::string sql_identifier(std::string_view name) {
  return std::ranges::all_of(name, is_identifier_byte) ? std::string(name) : quote_identifier(name);
}

std::string sql_table_name(std::string_view pipeline, std::string_view table) {
  return sql_identifier(pipeline) + '.' + sql_identifier(table);
}

}  // namespace skippr

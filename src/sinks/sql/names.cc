#include "sinks/sql/names.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/checksum.h"

namespace skippr::warehouse {
namespace {

constexpr std::size_t kHashDigits = 12;
constexpr std::size_t kSuffixBytes = 2 + kHashDigits;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_plain(char c) { return is_lower(c) || is_digit(c) || c == '_'; }

std::string cased(std::string name, const NameRules& rules) {
  if (!rules.plain_capitals) return name;
  for (char& c : name) c = is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c;
  return name;
}

/// Such a name could be what another became, so it cannot stay as it is.
bool looks_fitted(std::string_view name) {
  return name.ends_with('_') ||
         (name.size() >= kSuffixBytes && name.substr(name.size() - kSuffixBytes, 2) == "__" &&
          name.find_last_not_of("0123456789abcdef") == name.size() - kHashDigits - 1);
}

bool fits(std::string_view name, const NameRules& rules) {
  if (name.empty() || name.size() > rules.max_bytes || looks_fitted(name)) return false;
  return !rules.plain_capitals || (!is_digit(name[0]) && std::ranges::all_of(name, is_plain));
}

std::string plain_part(std::string_view name) {
  std::string plain = name.empty() || is_digit(name[0]) ? "_" : "";
  for (const char c : name) {
    if (is_plain(c) || is_upper(c)) {
      plain += c;
    } else if (!plain.ends_with('_')) {
      plain += '_';
    }
  }
  return plain;
}

}  // namespace

std::string fitted_name(std::string_view name, const NameRules& rules) {
  if (std::ranges::contains(rules.reserved, name)) return cased(fmt::format("{}_", name), rules);
  if (fits(name, rules)) return cased(std::string(name), rules);

  std::string stem = rules.plain_capitals ? plain_part(name) : std::string(name);
  std::size_t size = std::min(stem.size(), rules.max_bytes - kSuffixBytes);
  while (size > 0 && (stem[size] & 0xC0) == 0x80) --size;  // Not inside a character.
  stem.resize(size);
  return cased(
      fmt::format("{}__{:0{}x}", stem, Checksum::of(name) >> (64 - 4 * kHashDigits), kHashDigits),
      rules);
}

std::string own_name(std::string_view word, const NameRules& rules) {
  return cased(fmt::format("_{}_", word), rules);
}

}  // namespace skippr::warehouse

#include "config/external.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "config/scalar.h"

namespace skippr {
namespace {

constexpr std::size_t kLongestName = 64;

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool ends_in_word(std::string_view name, std::initializer_list<std::string> words) {
  return std::ranges::any_of(
      words, [&](const std::string& word) { return name == word || name.ends_with('_' + word); });
}

/// Numbers and booleans keep their type so that an edit does not put them in quotes.
OptionType provisional_type(const ConfigValue& member) {
  if (names_a_path(member.key)) return OptionType::kPath;
  if (member.kind == ConfigValue::Kind::kBoolean) return OptionType::kBoolean;
  const bool is_integer = member.kind == ConfigValue::Kind::kInteger && parse_integer(member.text);
  return is_integer ? OptionType::kInteger : OptionType::kText;
}

}  // namespace

bool is_plugin_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && is_capital(name.front()) &&
         std::ranges::all_of(name,
                             [](char c) { return is_capital(c) || is_small(c) || is_digit(c); });
}

bool is_option_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && is_small(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_small(c) || is_digit(c) || c == '_'; });
}

bool names_a_secret(std::string_view option) {
  return ends_in_word(option,
                      {"password", "passphrase", "secret", "token", "credential", "api_key"});
}

bool names_a_path(std::string_view option) { return ends_in_word(option, {"path", "dir"}); }

ConnectorSpec provisional_spec(std::string plugin, ConnectorRole role, const ConfigValue& block) {
  ConnectorSpec spec{.plugin = std::move(plugin),
                     .role = role,
                     .help = "A plugin from the registry. Give each of its settings as a flag.",
                     .external = true};
  for (const ConfigValue& member : block.children) {
    if (!is_option_name(member.key) || member.key == "version") continue;
    spec.options.push_back({.name = member.key,
                            .type = provisional_type(member),
                            .secret = names_a_secret(member.key)});
  }
  return spec;
}

}  // namespace skippr

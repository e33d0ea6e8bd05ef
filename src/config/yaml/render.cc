#include "config/yaml/render.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"

namespace skippr::yaml {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Errs towards quotes: YAML 1.1 readers take `no`, `0x1f`, `1:30` and `2024-01-01` for other
/// types.
bool can_be_plain(std::string_view text, Context context) {
  constexpr std::array<std::string_view, 11> kKeywords = {
      "true", "false", "yes", "no", "on", "off", "y", "n", "null", ".inf", ".nan"};
  if (context == Context::kJson || text.empty() || text.ends_with(':')) return false;
  const std::string lower = ascii_lower(text);
  const auto is_word = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || std::string_view("_./$").contains(c);
  };
  const std::string_view inner = context == Context::kBlock ? "-+=@*:{}()" : "-";
  const bool looks_numeric =
      (is_digit(lower[0]) || lower[0] == '.') &&
      lower.find_first_not_of("0123456789abcdefxotz_.:+-") == std::string::npos;
  return is_word(lower[0]) && !looks_numeric && !std::ranges::contains(kKeywords, lower) &&
         std::ranges::all_of(lower, [&](char c) { return is_word(c) || inner.contains(c); });
}

std::string render_text(const std::string& text, Context context) {
  if (can_be_plain(text, context)) return text;
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

}  // namespace

std::string render_inline(const ConfigValue& value, Context context) {
  if (value.kind == ConfigValue::Kind::kText) return render_text(value.text, context);
  if (!value.is_list() && !value.is_map()) return value.text.empty() ? "null" : value.text;
  const Context inner = context == Context::kBlock ? Context::kFlow : context;
  std::string items;
  for (const ConfigValue& child : value.children) {
    if (!items.empty()) items += ", ";
    items += value.is_map() ? render_pair(child, inner) : render_inline(child, inner);
  }
  return value.is_map() ? "{" + items + "}" : "[" + items + "]";
}

std::string render_pair(const ConfigValue& member, Context context) {
  return render_text(member.key, context) + ": " + render_inline(member, context);
}

std::string render_block(const ConfigValue& value, std::size_t indent, std::size_t step) {
  std::string lines;
  for (const ConfigValue& child : value.children) {
    lines += new_line(indent);
    if (value.is_list()) {
      lines += "- " + render_inline(child, Context::kBlock);
    } else if (child.is_map() && !child.children.empty()) {
      lines +=
          render_text(child.key, Context::kBlock) + ":" + render_block(child, indent + step, step);
    } else {
      lines += render_pair(child, Context::kBlock);
    }
  }
  return lines;
}

std::string new_line(std::size_t indent) { return "\n" + std::string(indent, ' '); }

}  // namespace skippr::yaml

#include "config/reference.h"

#include <algorithm>

namespace skippr {

bool is_variable_name(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
  });
}

std::string expand_references(std::string_view text, const Place& place,
                              const std::function<std::string(const std::string&)>& value_of) {
  std::string expanded;
  while (!text.empty()) {
    if (text.starts_with("$${")) {
      expanded += "${";
      text.remove_prefix(3);
    } else if (text.starts_with("${")) {
      const std::string_view reference = text.substr(0, text.find('}') + 1);
      if (!is_reference(reference)) {
        place.fail("malformed reference",
                   "Write ${NAME}, in letters, digits and underscores, or $${ for a literal ${.");
      }
      expanded += value_of(std::string(reference.substr(2, reference.size() - 3)));
      text.remove_prefix(reference.size());
    } else {
      expanded += text.front();
      text.remove_prefix(1);
    }
  }
  return expanded;
}

std::string escape_references(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("${")) escaped += '$';
    escaped += text.front();
  }
  return escaped;
}

bool has_reference(std::string_view text, const Place& place) {
  bool found = false;
  expand_references(text, place, [&](const std::string&) {
    found = true;
    return std::string();
  });
  return found;
}

bool is_reference(std::string_view text) {
  return text.starts_with("${") && text.ends_with('}') &&
         is_variable_name(text.substr(2, text.size() - 3));
}

}  // namespace skippr

#include "config/value.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.h"

namespace skippr {
namespace {

ConfigValue of_kind(ConfigValue::Kind kind, std::string text = {}) {
  ConfigValue value(std::move(text));
  value.kind = kind;
  return value;
}

}  // namespace

ConfigValue ConfigValue::boolean(bool value) {
  return of_kind(Kind::kBoolean, value ? "true" : "false");
}

ConfigValue ConfigValue::integer(std::int64_t value) {
  return of_kind(Kind::kInteger, fmt::to_string(value));
}

ConfigValue ConfigValue::real(double value) {
  if (!std::isfinite(value)) {
    throw Error(ErrorKind::kConfig, "a config cannot hold an infinity or a NaN",
                "Use a finite number, or text.");
  }
  std::string digits = fmt::to_string(value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return of_kind(Kind::kReal, std::move(digits));
}

ConfigValue ConfigValue::list(std::vector<ConfigValue> items) {
  ConfigValue value = of_kind(Kind::kList);
  value.children = std::move(items);
  return value;
}

ConfigValue ConfigValue::map(std::initializer_list<std::pair<std::string, ConfigValue>> members) {
  ConfigValue value = of_kind(Kind::kMap);
  for (const auto& [name, content] : members) value.set(name, content);
  return value;
}

const ConfigValue* ConfigValue::find(std::string_view name) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(children, name, &ConfigValue::key);
  return found == children.end() ? nullptr : &*found;
}

const ConfigValue& ConfigValue::operator[](std::string_view name) const {
  static const ConfigValue kAbsent;
  const ConfigValue* found = find(name);
  return found != nullptr ? *found : kAbsent;
}

ConfigValue& ConfigValue::member(std::string_view name) {
  kind = Kind::kMap;
  text.clear();
  const auto found = std::ranges::find(children, name, &ConfigValue::key);
  if (found != children.end()) return *found;
  children.emplace_back().key = name;
  return children.back();
}

void ConfigValue::set(std::string_view name, ConfigValue value) {
  value.key = name;
  ConfigValue& slot = member(name);
  slot = std::move(value);
}

std::vector<std::string> ConfigValue::keys() const {
  std::vector<std::string> names;
  names.reserve(children.size());
  for (const ConfigValue& child : children) names.push_back(child.key);
  return names;
}

bool ConfigValue::operator==(const ConfigValue& other) const {
  if (kind != other.kind || children.size() != other.children.size()) return false;
  if (is_scalar()) return text == other.text;
  if (is_list()) return children == other.children;
  return std::ranges::all_of(children, [&](const ConfigValue& child) {
    const ConfigValue* counterpart = other.find(child.key);
    return counterpart != nullptr && child == *counterpart;
  });
}

}  // namespace skippr

#include "schema/type.h"

#include <array>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr {
namespace {

struct Names {
  std::string_view ours;
  std::string_view sql;
};

/// In the order of Kind.
constexpr auto kNames = std::to_array<Names>({
    {"null", "VARCHAR"},
    {"boolean", "BOOLEAN"},
    {"int", "INTEGER"},
    {"long", "BIGINT"},
    {"float", "FLOAT"},
    {"double", "DOUBLE"},
    {"decimal", "DECIMAL"},
    {"date", "DATE"},
    {"time", "TIME"},
    {"timestamp", "TIMESTAMP"},
    {"timestamptz", "TIMESTAMPTZ"},
    {"string", "VARCHAR"},
    {"json", "VARCHAR"},
    {"binary", "BLOB"},
    {"struct", "STRUCT"},
    {"list", "LIST"},
    {"map", "MAP"},
});
static_assert(kNames.size() == std::to_underlying(Kind::kMap) + 1);

std::optional<int> parse_count(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() && count >= 0 ? std::optional(count)
                                                                 : std::nullopt;
}

std::optional<Type> parse_decimal_arguments(std::string_view text) {
  const auto arguments = split(text, ',');
  if (arguments.size() > 2) return std::nullopt;
  const auto precision = parse_count(arguments[0]);
  const auto scale = arguments.size() == 2 ? parse_count(arguments[1]) : 0;
  if (!precision || !scale || *precision < 1 || *precision > kMaxDecimalPrecision ||
      *scale > *precision) {
    return std::nullopt;
  }
  return Type::decimal(*precision, *scale);
}

std::string with_arguments(std::string_view name, Type type) {
  if (type.kind != Kind::kDecimal) return std::string(name);
  return fmt::format("{}({},{})", name, type.precision, type.scale);
}

}  // namespace

std::string_view kind_name(Kind kind) { return kNames[std::to_underlying(kind)].ours; }

std::string to_string(Type type) { return with_arguments(kind_name(type.kind), type); }

std::string sql_name(Type type) {
  return with_arguments(kNames[std::to_underlying(type.kind)].sql, type);
}

std::optional<Type> parse_type(std::string_view text) {
  std::string name = ascii_lower(text);
  std::erase(name, ' ');
  if (constexpr std::string_view kOpen = "decimal(";
      name.starts_with(kOpen) && name.ends_with(')')) {
    name.pop_back();
    return parse_decimal_arguments(std::string_view(name).substr(kOpen.size()));
  }
  for (std::size_t index = 0; index < kNames.size(); ++index) {
    const auto kind = static_cast<Kind>(index);
    if (kNames[index].ours == name && kind != Kind::kDecimal) return Type{kind};
  }
  return std::nullopt;
}

}  // namespace skippr

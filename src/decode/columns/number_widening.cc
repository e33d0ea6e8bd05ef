#include "decode/columns/number_widening.h"

#include <algorithm>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/values/convert.h"
#include "decode/values/render.h"
#include "schema/evolution.h"
#include "schema/names.h"

namespace skippr {
namespace {

constexpr int kFewPlaces = 6;

/// The narrowest decimal that holds `number`, if any does.
std::optional<Type> decimal_for(const Node& number) {
  std::string scratch;
  const std::string_view text = to_text(number, scratch);
  for (int scale = 0; scale <= kMaxDecimalPrecision; ++scale) {
    const auto scaled = read_scaled(text, kMaxDecimalPrecision, scale);
    if (!scaled) break;
    if (scaled->cut) continue;
    int digits = 0;
    for (Int128 rest = scaled->value; rest != 0; rest /= 10) ++digits;
    return Type::decimal(std::max({digits, scale, 1}), scale);
  }
  return std::nullopt;
}

bool fits(const Node& number, const Field& leaf, Type type) {
  std::string scratch;
  return convert(number, {.type = type, .fixed = leaf.fixed}, scratch).has_value();
}

/// By the number's type if that will do, so that one widening serves the rest of its column.
std::optional<Type> lossless_type(const Field& leaf, const Node& number) {
  if (const auto wider = widened(leaf, number.type); wider && fits(number, leaf, *wider)) {
    return wider;
  }
  const auto own = leaf.type.kind == Kind::kDecimal ? decimal_for(number) : std::nullopt;
  return own ? widened(leaf, *own) : std::nullopt;
}

/// A type to convert the column to by hand. Whether its values fit, only ALTER TABLE can tell.
Type likely_type(const Field& leaf, const Node& number) {
  const auto own = decimal_for(number);
  if (!own)
    return {fits(number, leaf, {Kind::kDouble}) && !leaf.beyond_double ? Kind::kDouble
                                                                       : Kind::kString};
  const int room = kMaxDecimalPrecision - (own->precision - own->scale);
  // Spare places save a second conversion, but a decimal may need its digits before the point.
  int spare = own->scale > 0 || leaf.type.kind == Kind::kDouble ? kRoomyDecimal.scale : 0;
  if (leaf.type.kind == Kind::kDecimal) spare = std::min(spare, kFewPlaces);
  const int scale = std::max<int>({own->scale, leaf.type.scale, std::min(spare, room)});
  return scale <= room ? Type::decimal(kMaxDecimalPrecision, scale) : Type{Kind::kString};
}

/// A field as a statement and as `columns` name it. The latter can name only a whole list or map.
struct Address {
  std::string sql;
  std::string dotted;
  bool is_element = false;
};

std::optional<Address> find_address(const Field& parent, const Field& leaf, const Address& above) {
  for (const Field& child : parent.children) {
    Address own{join_path(above.sql, sql_identifier(child.name)),
                join_path(above.dotted, child.name)};
    if (parent.type.kind == Kind::kList) own.sql = above.sql + "[]";
    if (parent.type.kind != Kind::kStruct) {
      own.dotted = above.dotted;
      own.is_element = true;
    }
    if (&child == &leaf) return own;
    if (auto below = find_address(child, leaf, own)) return below;
  }
  return std::nullopt;
}

std::string how_to_declare(const Address& address, Type type) {
  return fmt::format("declare {} as {}", address.dotted,
                     address.is_element ? "json" : to_string(type));
}

}  // namespace

bool is_number_for(const Field& leaf, const Node& value) {
  if (!is_number(leaf.type.kind)) return false;
  std::string scratch;
  // A whole number that no decimal holds is a literal of the kind string.
  return (value.form == Form::kLiteral && value.kind() == Kind::kString) ||
         as_number(value, leaf, scratch);
}

Type widen_for(const Field& leaf, const Node& value, const Schema& schema, std::string_view table,
               const DecodeRules& rules) {
  std::string scratch;
  const Node number = as_number(value, leaf, scratch).value_or(value);
  const std::optional<Type> wider = lossless_type(leaf, number);
  if (wider) {
    const bool promotes = is_promotion(leaf.type, *wider);
    if (rules.frozen_types ? promotes && wider->kind != Kind::kDecimal
                           : promotes || !rules.too_large_to_rewrite.contains(table)) {
      return *wider;
    }
  }

  const Address address = find_address(schema.root, leaf, {}).value();
  const Type type = wider.value_or(likely_type(leaf, number));
  std::string obstacle = leaf.fixed
                             ? "ALTER TABLE chose that type"
                             : "no other type is sure to hold both it and the earlier values";
  // What remote senders have sent may not be there to read again.
  const std::string reload =
      rules.deadletters_past_limits
          ? ""
          : fmt::format(
                "; or {} under `columns`, and if the table has rows, load it again with "
                "`sync --full-refresh`",
                how_to_declare(address, type));
  std::string hint =
      fmt::format("Convert the column: ALTER TABLE {} ALTER COLUMN {} TYPE {}{}.",
                  sql_table_name(rules.pipeline, table), address.sql, sql_name(type), reload);
  if (rules.frozen_types) {
    obstacle = "the sink's readers cannot follow a change of that type";
    hint = fmt::format(
        "If the table has rows, give the source a new `namespace`. Then {} under "
        "`namespaces.<table>.columns`.",
        how_to_declare(address, type));
  } else if (wider) {
    obstacle = "the table is larger than max_rewrite_bytes";
    hint = fmt::format("Raise max_rewrite_bytes, so that the table is rewritten with a {} there.",
                       to_string(type));
  }
  if (!address.is_element && parse_declared_column("", to_string(leaf.type))) {
    hint += fmt::format(" To make such records deadletters instead, {}.",
                        how_to_declare(address, leaf.type));
  }
  throw Error(
      ErrorKind::kSource,
      fmt::format("{} does not fit the {} column {} of {}, and {}", abbreviate(to_json(value), 60),
                  to_string(leaf.type), address.sql, table, obstacle),
      hint);
}

}  // namespace skippr

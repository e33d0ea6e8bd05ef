#include "schema/schema_json.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace skippr {
namespace {

using Json = nlohmann::json;

/// In the order of Role.
constexpr auto kRoleNames =
    std::to_array<std::string_view>({"value", "sibling", "exact", "metadata"});

/// In the order of MergePart.
constexpr auto kMergePartNames =
    std::to_array<std::string_view>({"", "key", "version", "mutation"});

[[noreturn]] void throw_damaged(std::string_view reason) {
  throw Error(ErrorKind::kCorruptState, fmt::format("a stored schema is damaged: {}", reason),
              "Restore the pipeline's state folder from a backup.");
}

/// The members of a Precedent, in order, as character codes.
using PrecedentCodes = std::array<int, 5>;

void encode(const Spelling& spelling, Json& field) {
  if (spelling.decimal_separator != 0) {
    field["decimal_separator"] = std::string(1, spelling.decimal_separator);
  }
  if (!spelling.date_format.empty()) field["date_format"] = spelling.date_format;
  if (spelling.epoch_exponent >= 0) field["epoch_exponent"] = spelling.epoch_exponent;
  if (!spelling.unit.empty()) field["unit"] = spelling.unit;
  if (!spelling.wanted_key.empty()) field["wanted_key"] = spelling.wanted_key;
  for (const auto& [delimiter, reading, separator, year_digits, padding] : spelling.precedents) {
    field["precedents"].push_back(
        PrecedentCodes{delimiter, reading, separator, year_digits, padding});
  }
}

Spelling decode_spelling(const Json& field) {
  Spelling spelling{.decimal_separator = field.value("decimal_separator", "")[0],
                    .date_format = field.value("date_format", ""),
                    .epoch_exponent = field.value("epoch_exponent", -1),
                    .unit = field.value("unit", ""),
                    .wanted_key = field.value("wanted_key", "")};
  for (const PrecedentCodes& codes : field.value("precedents", std::vector<PrecedentCodes>())) {
    spelling.add(
        std::apply([](auto... code) { return Precedent{static_cast<char>(code)...}; }, codes));
  }
  return spelling;
}

Json encode(const std::vector<Field>& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    Json json{{"id", field.id}, {"name", field.name}, {"type", to_string(field.type)}};
    if (!field.children.empty()) json["children"] = encode(field.children);
    if (!field.keys.empty()) json["keys"] = field.keys;
    if (field.role != Role::kValue) json["role"] = kRoleNames[std::to_underlying(field.role)];
    if (!field.aliases.empty()) json["aliases"] = field.aliases;
    if (!field.dropped.empty()) json["dropped"] = field.dropped;
    if (field.merge_part != MergePart::kNone) {
      json["merge"] = kMergePartNames[std::to_underlying(field.merge_part)];
    }
    if (!field.origin.empty()) json["origin"] = field.origin;
    if (field.beyond_double) json["beyond_double"] = true;
    if (field.fixed) json["fixed"] = true;
    if (field.is_uuid) json["uuid"] = true;
    if (field.in_seconds) json["seconds"] = true;
    if (field.is_placeholder) json["placeholder"] = true;
    encode(field.spelling, json);
    list.push_back(std::move(json));
  }
  return list;
}

std::vector<Field> decode(const Json& list) {
  std::vector<Field> fields;
  for (const Json& json : list) {
    const auto type = parse_type(json.at("type").get<std::string>());
    const auto* const role = std::ranges::find(kRoleNames, json.value("role", "value"));
    const auto* const part = std::ranges::find(kMergePartNames, json.value("merge", ""));
    if (!type || role == kRoleNames.end() || part == kMergePartNames.end()) {
      throw_damaged("a field has an unknown type or role");
    }
    Field field{
        .id = json.at("id").get<int>(),
        .name = json.at("name").get<std::string>(),
        .type = *type,
        .keys = json.value("keys", std::vector<std::string>()),
        .aliases = json.value("aliases", std::vector<std::string>()),
        .dropped = json.value("dropped", std::vector<std::string>()),
        .role = static_cast<Role>(role - kRoleNames.begin()),
        .merge_part = static_cast<MergePart>(part - kMergePartNames.begin()),
        .origin = json.value("origin", ""),
        .spelling = decode_spelling(json),
        .beyond_double = json.value("beyond_double", false),
        .fixed = json.value("fixed", false),
        .is_uuid = json.value("uuid", false),
        .in_seconds = json.value("seconds", false),
        .is_placeholder = json.value("placeholder", false),
    };
    if (json.contains("children")) field.children = decode(json.at("children"));
    if ((type->kind == Kind::kList && field.children.size() != 1) ||
        (type->kind == Kind::kMap && field.children.size() != 2)) {
      throw_damaged("a list or a map lacks its parts");
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

}  // namespace

std::string schema_to_json(const Schema& schema) {
  Json json{{"version", schema.version},
            {"last_id", schema.last_id},
            {"fields", encode(schema.root.children)}};
  if (!schema.root.dropped.empty()) json["dropped"] = schema.root.dropped;
  return json.dump();
}

Schema schema_from_json(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    Schema schema{.version = json.at("version").get<int>(),
                  .last_id = json.at("last_id").get<int>()};
    schema.root.children = decode(json.at("fields"));
    schema.root.dropped = json.value("dropped", std::vector<std::string>());
    return schema;
  } catch (const Json::exception& error) {
    throw_damaged(error.what());
  }
}

}  // namespace skippr

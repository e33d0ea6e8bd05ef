#include "cli/metadata_command.h"

#include <nlohmann/json.hpp>

namespace skippr::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A struct's members, a list's element and a map's key and value are its `fields`.
Json describe_fields(const Field& parent) {
  Json fields = Json::array();
  for (const Field& field : parent.children) {
    const bool is_map_key = parent.type.kind == Kind::kMap && fields.empty();
    Json& described = fields.emplace_back(Json{
        {"name", field.name}, {"field_type", describe_type(field)}, {"nullable", !is_map_key}});
    if (is_nested(field.type.kind)) described["fields"] = describe_fields(field);
  }
  return fields;
}

}  // namespace

void show_metadata(Invocation& invocation) {
  const Session session = invocation.session();
  Json namespaces = Json::array();
  for (const auto& [name, schema] : session.schemas())
    namespaces.push_back({{"namespace", name}, {"fields", describe_fields(schema.root)}});
  const Json metadata{{"pipeline", session.pipeline()}, {"namespaces", namespaces}};
  write_output(metadata.dump(2, ' ', /*ensure_ascii=*/true) + '\n');
}

}  // namespace skippr::cli

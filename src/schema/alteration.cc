#include "schema/alteration.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "schema/schema_json.h"

namespace skippr {

using Json = nlohmann::json;

const Field* field_with_id(const Field& parent, int id) {
  if (id == 0) return nullptr;
  for (const Field& child : parent.children) {
    if (child.id == id) return &child;
    if (const Field* below = field_with_id(child, id)) return below;
  }
  return nullptr;
}

std::string alteration_to_json(const Alteration& alteration) {
  Json json{{"id", alteration.id},
            {"table", alteration.table},
            {"before", Json::parse(schema_to_json(alteration.before))},
            {"after", Json::parse(schema_to_json(alteration.after))}};
  if (alteration.conversion) {
    json["target"] = alteration.conversion->target_id;
    for (const auto& [id, exact_id] : alteration.conversion->sources) {
      json["sources"].push_back({{"id", id}, {"exact_id", exact_id}});
    }
  }
  return json.dump();
}

Alteration alteration_from_json(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    Alteration alteration{.id = json.at("id").get<std::string>(),
                          .table = json.at("table").get<std::string>(),
                          .before = schema_from_json(json.at("before").dump()),
                          .after = schema_from_json(json.at("after").dump())};
    if (!json.contains("target")) return alteration;
    Conversion& conversion = alteration.conversion.emplace(json.at("target").get<int>());
    for (const Json& source : json.at("sources")) {
      conversion.sources.emplace_back(source.at("id").get<int>(), source.at("exact_id").get<int>());
    }
    return alteration;
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kCorruptState,
                fmt::format("an unfinished ALTER TABLE is damaged: {}", error.what()),
                "Restore the pipeline's state folder from a backup.");
  }
}

}  // namespace skippr

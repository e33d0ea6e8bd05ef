#include "iceberg/json.h"

#include <algorithm>

namespace skippr::iceberg {
namespace {

constexpr int kMaxJsonDepth = 1000;

bool is_deeper_than(const Json& json, int levels) {
  if (!json.is_structured()) return false;
  return levels == 0 || std::ranges::any_of(json, [&](const Json& child) {
           return is_deeper_than(child, levels - 1);
         });
}

}  // namespace

Json parse_json(std::string_view text) {
  try {
    Json json = Json::parse(text);
    if (is_deeper_than(json, kMaxJsonDepth))
      throw_damaged("JSON nested over {} deep", kMaxJsonDepth);
    return json;
  } catch (const Json::exception& error) {
    throw_damaged("not valid JSON: {}", error.what());
  }
}

std::string dump_json(const Json& json) {
  try {
    return json.dump();
  } catch (const Json::type_error&) {
    throw Error(ErrorKind::kConfig, "Iceberg metadata cannot hold text that is not UTF-8",
                "Check the table's location, its column names and its properties.");
  }
}

Json with_other_keys(Json object, const OtherKeys& other_keys) {
  if (!other_keys.empty()) object.update(parse_json(other_keys));
  return object;
}

}  // namespace skippr::iceberg

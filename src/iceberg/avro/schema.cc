#include "iceberg/avro/schema.h"

#include <map>
#include <string>
#include <utility>

#include "iceberg/json.h"

namespace skippr::iceberg::avro {
namespace {

/// References to named types are expanded, so without a limit a short text could fill the memory.
/// It bounds the depth too. A manifest's schema has about 80.
constexpr int kMaxTypes = 2000;

class Parser {
 public:
  Schema parse(Json json) {
    count(1);
    if (json.is_string()) return resolve(json.get<std::string>());
    if (json.is_array()) {
      Schema branches{.kind = Kind::kUnion};
      for (Json& branch : json) branches.children.push_back(parse(std::move(branch)));
      return branches;
    }
    JsonObject object(std::move(json), "avro.schema");
    Json type = object.take<Json>("type");
    if (type == "record") return define(object, record(object));
    if (type == "enum") return define(object, {.kind = Kind::kInteger});
    if (type == "fixed") {
      return define(object, {.kind = Kind::kFixed, .size = object.take<std::int32_t>("size")});
    }
    if (type == "array") return array_of(parse(object.take<Json>("items")));
    if (type == "map") {
      Schema entry{.kind = Kind::kRecord};
      entry.children.push_back({.kind = Kind::kBytes, .field_id = kMapKeyId});
      entry.children.emplace_back(parse(object.take<Json>("values"))).field_id = kMapValueId;
      return array_of(std::move(entry));
    }
    return parse(std::move(type));
  }

 private:
  static Schema array_of(Schema item) {
    Schema array{.kind = Kind::kArray};
    array.children.push_back(std::move(item));
    return array;
  }

  /// Iceberg's writers give every type a name of its own, so namespaces need no tracking.
  static std::string short_name(const std::string& name) {
    return name.substr(name.rfind('.') + 1);
  }

  static int types_in(const Schema& schema) {
    int types = 1;
    for (const Schema& child : schema.children) types += types_in(child);
    return types;
  }

  void count(int types) {
    types_ += types;
    if (types_ > kMaxTypes) throw_damaged("the Avro schema has over {} types", kMaxTypes);
  }

  Schema record(JsonObject& object) {
    Schema schema{.kind = Kind::kRecord};
    for (Json& json : object.take<Json::array_t>("fields")) {
      JsonObject field(std::move(json), "fields");
      Schema& child = schema.children.emplace_back(parse(field.take<Json>("type")));
      child.field_id = field.take_optional<std::int32_t>("field-id").value_or(kNoFieldId);
    }
    return schema;
  }

  Schema define(JsonObject& object, Schema schema) {
    named_[short_name(object.take<std::string>("name"))] = schema;
    return schema;
  }

  Schema resolve(const std::string& name) {
    if (name == "null") return {.kind = Kind::kNull};
    if (name == "boolean") return {.kind = Kind::kBoolean};
    if (name == "int" || name == "long") return {.kind = Kind::kInteger};
    if (name == "bytes" || name == "string") return {.kind = Kind::kBytes};
    if (name == "float") return {.kind = Kind::kFixed, .size = sizeof(float)};
    if (name == "double") return {.kind = Kind::kFixed, .size = sizeof(double)};
    const auto found = named_.find(short_name(name));
    if (found == named_.end()) throw_damaged("the Avro type '{}' is unknown or recursive", name);
    count(types_in(found->second));
    return found->second;
  }

  std::map<std::string, Schema> named_;
  int types_ = 0;
};

}  // namespace

Schema parse_schema(std::string_view json) { return Parser().parse(parse_json(json)); }

}  // namespace skippr::iceberg::avro

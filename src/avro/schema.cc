#include "avro/schema.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "avro/damage.h"

namespace skippr::avro {
namespace {

using Json = nlohmann::json;

/// In the order of Kind.
constexpr auto kPrimitives = std::to_array<std::string_view>(
    {"null", "boolean", "int", "long", "float", "double", "bytes", "string"});

struct LogicalType {
  std::string_view name;
  Kind base;
  Logical logical;
  TimeUnit unit = TimeUnit::kMicros;
  /// That a fixed must have, unless it is 0.
  int size = 0;
};

constexpr auto kLogicalTypes = std::to_array<LogicalType>({
    {"decimal", Kind::kBytes, Logical::kDecimal},
    {"decimal", Kind::kFixed, Logical::kDecimal},
    {"big-decimal", Kind::kBytes, Logical::kBigDecimal},
    {"uuid", Kind::kString, Logical::kUuid},
    {.name = "uuid", .base = Kind::kFixed, .logical = Logical::kUuid, .size = 16},
    {.name = "duration", .base = Kind::kFixed, .logical = Logical::kDuration, .size = 12},
    {"date", Kind::kInt, Logical::kDate},
    {"time-millis", Kind::kInt, Logical::kTime, TimeUnit::kMillis},
    {"time-micros", Kind::kLong, Logical::kTime},
    {"timestamp-millis", Kind::kLong, Logical::kTimestamp, TimeUnit::kMillis},
    {"timestamp-micros", Kind::kLong, Logical::kTimestamp},
    {"timestamp-nanos", Kind::kLong, Logical::kTimestamp, TimeUnit::kNanos},
    {"local-timestamp-millis", Kind::kLong, Logical::kLocalTimestamp, TimeUnit::kMillis},
    {"local-timestamp-micros", Kind::kLong, Logical::kLocalTimestamp},
    {"local-timestamp-nanos", Kind::kLong, Logical::kLocalTimestamp, TimeUnit::kNanos},
});

/// Null if `object` lacks it, or is no object.
const Json& attribute(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

const Json& required(const Json& object, const char* key, Json::value_t type) {
  const Json& value = attribute(object, key);
  if (value.type() != type) throw_damaged("a type in the Avro schema has no valid '{}'", key);
  return value;
}

std::optional<std::int32_t> natural_number(const Json& json) {
  if (!json.is_number_unsigned() || !std::in_range<std::int32_t>(json.get<std::uint64_t>())) {
    return std::nullopt;
  }
  return json.get<std::int32_t>();
}

void annotate(Type& type, const Json& object) {
  const Json& name = attribute(object, "logicalType");
  if (!name.is_string()) return;
  const auto known = std::ranges::find_if(kLogicalTypes, [&](const LogicalType& logical) {
    return logical.name == name.get_ref<const std::string&>() && logical.base == type.kind &&
           (logical.size == 0 || logical.size == type.size);
  });
  if (known == kLogicalTypes.end()) return;
  if (known->logical == Logical::kDecimal) {
    const Json& scale = attribute(object, "scale");
    type.precision = natural_number(attribute(object, "precision")).value_or(0);
    type.scale = scale.is_null() ? 0 : natural_number(scale).value_or(-1);
    if (type.precision == 0 || type.scale < 0 || type.scale > type.precision) return;
  }
  type.logical = known->logical;
  type.unit = known->unit;
}

std::string full_name(std::string_view space, const std::string& name) {
  return space.empty() || name.contains('.') ? name : fmt::format("{}.{}", space, name);
}

std::string_view namespace_of(std::string_view name) {
  return name.contains('.') ? name.substr(0, name.rfind('.')) : std::string_view();
}

class Parser {
 public:
  explicit Parser(std::vector<std::unique_ptr<Type>>& types) : types_(types) {}

  /// `space` is the namespace of the nearest named type around it.
  const Type* parse(const Json& json, std::string_view space) {
    if (++depth_ > kMaxDepth) throw_damaged("the Avro schema is nested over {} deep", kMaxDepth);
    const Type* type = nullptr;
    if (json.is_string()) {
      type = resolve(json.get_ref<const std::string&>(), space, json);
    } else if (json.is_array()) {
      type = parse_union(json, space);
    } else if (json.is_object()) {
      type = parse_object(json, space);
    } else {
      throw_damaged("the Avro schema has {} in place of a type", json.type_name());
    }
    --depth_;
    return type;
  }

 private:
  const Type* parse_object(const Json& object, std::string_view space) {
    const Json& kind = attribute(object, "type");
    if (!kind.is_string()) return parse(kind, space);
    const auto& name = kind.get_ref<const std::string&>();
    if (name == "record" || name == "error") return parse_record(object, space);
    if (name == "enum") return parse_enum(object, space);
    if (name == "fixed") return parse_fixed(object, space);
    if (name != "array" && name != "map") return resolve(name, space, object);
    Type& type = add(name == "map" ? Kind::kMap : Kind::kArray, name);
    type.members.push_back({parse(attribute(object, name == "map" ? "values" : "items"), space)});
    return &type;
  }

  const Type* parse_union(const Json& branches, std::string_view space) {
    Type& type = add(Kind::kUnion, "union");
    for (const Json& json : branches) {
      const Type* branch = parse(json, space);
      if (branch->kind == Kind::kUnion) throw_damaged("an Avro union holds another");
      type.members.push_back({branch});
    }
    return &type;
  }

  const Type* parse_record(const Json& object, std::string_view space) {
    Type& type = define(Kind::kRecord, object, space);
    open_.insert(&type);
    for (const Json& field : required(object, "fields", Json::value_t::array)) {
      type.members.push_back(
          {.type = parse(attribute(field, "type"), namespace_of(type.name)),
           .name = required(field, "name", Json::value_t::string).get<std::string>(),
           .field_id = natural_number(attribute(field, "field-id")).value_or(kNoFieldId)});
    }
    open_.erase(&type);
    return &type;
  }

  const Type* parse_enum(const Json& object, std::string_view space) {
    Type& type = define(Kind::kEnum, object, space);
    for (const Json& symbol : required(object, "symbols", Json::value_t::array)) {
      if (!symbol.is_string()) throw_damaged("a symbol of an Avro enum is not a string");
      type.symbols.push_back(symbol.get<std::string>());
    }
    return &type;
  }

  const Type* parse_fixed(const Json& object, std::string_view space) {
    Type& type = define(Kind::kFixed, object, space);
    const auto size = natural_number(attribute(object, "size"));
    if (!size) throw_damaged("the Avro type '{}' has no valid size", type.name);
    type.size = *size;
    annotate(type, object);
    return &type;
  }

  const Type* resolve(const std::string& name, std::string_view space, const Json& object) {
    if (const auto* found = std::ranges::find(kPrimitives, name); found != kPrimitives.end()) {
      Type& type = add(static_cast<Kind>(found - kPrimitives.begin()), name);
      annotate(type, object);
      return &type;
    }
    auto found = named_.find(full_name(space, name));
    if (found == named_.end()) found = named_.find(name);
    if (found == named_.end()) throw_damaged("the Avro type '{}' is not defined", name);
    found->second->is_recursive |= open_.contains(found->second);
    return found->second;
  }

  /// A name may be defined again, which some writers do for each use of a fixed.
  Type& define(Kind kind, const Json& object, std::string_view space) {
    if (const Json& own = attribute(object, "namespace"); own.is_string()) {
      space = own.get_ref<const std::string&>();
    }
    const Json& name = required(object, "name", Json::value_t::string);
    Type& type = add(kind, full_name(space, name.get<std::string>()));
    named_[type.name] = &type;
    for (const Json& alias : attribute(object, "aliases")) {
      if (!alias.is_string()) continue;
      named_.emplace(count_name(full_name(namespace_of(type.name), alias.get<std::string>())),
                     &type);
    }
    return type;
  }

  Type& add(Kind kind, std::string name) {
    return *types_.emplace_back(std::make_unique<Type>(kind, count_name(std::move(name))));
  }

  /// Each name repeats its namespace, so together they could be far longer than the text.
  std::string count_name(std::string name) {
    constexpr std::size_t kMaxNameBytes = 16 << 20;
    name_bytes_ += name.size();
    if (name_bytes_ > kMaxNameBytes) throw_damaged("the names in the Avro schema are too long");
    return name;
  }

  std::vector<std::unique_ptr<Type>>& types_;
  std::map<std::string, Type*> named_;
  /// The records that are being defined.
  std::set<const Type*> open_;
  int depth_ = 0;
  std::size_t name_bytes_ = 0;
};

/// Some writers give a double's default of NaN or Infinity bare, which is not JSON. Defaults are of
/// no use in reading, so such words become zeros.
std::string without_bare_reals(std::string_view json) {
  std::string text;
  bool in_string = false;
  while (!json.empty()) {
    if (!in_string && (json.starts_with("NaN") || json.starts_with("Infinity"))) {
      json.remove_prefix(json.front() == 'N' ? 3 : 8);
      text += '0';
      continue;
    }
    const std::string_view next = json.substr(0, in_string && json.front() == '\\' ? 2 : 1);
    in_string ^= next == "\"";
    text += next;
    json.remove_prefix(next.size());
  }
  return text;
}

}  // namespace

Schema::Schema(std::string_view json) {
  const Json parsed = Json::parse(without_bare_reals(json), nullptr, /*allow_exceptions=*/false);
  if (parsed.is_discarded()) throw_damaged("the Avro schema is not valid JSON");
  root_ = Parser(types_).parse(parsed, "");
}

}  // namespace skippr::avro

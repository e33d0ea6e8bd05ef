#pragma once

// For this module's codecs only: it is slow to compile.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "iceberg/schema.h"
#include "iceberg/stored_file.h"

namespace skippr::iceberg {

using Json = nlohmann::json;

/// Throws kCorruptState for bad syntax, or for nesting too deep to walk recursively.
Json parse_json(std::string_view text);

/// Throws kConfig for a string that is not UTF-8.
std::string dump_json(const Json& json);

/// `object` with the members that a JsonObject had left over.
Json with_other_keys(Json object, const OtherKeys& other_keys);

/// `value` as a T, with no lossy conversion. `what` names it in the error.
template <typename T>
T json_as(Json&& value, std::string_view what) {
  if constexpr (std::same_as<T, Json>) {
    return std::move(value);
  } else {
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      if (value.is_number_unsigned()) {
        if (std::in_range<T>(value.get<std::uint64_t>())) return value.get<T>();
      } else if (value.is_number_integer() && std::in_range<T>(value.get<std::int64_t>())) {
        return value.get<T>();
      }
    } else if (T* held = value.get_ptr<T*>()) {
      return std::move(*held);
    }
    throw_damaged("'{}' holds an unexpected {}", what, value.type_name());
  }
}

/// Takes an object apart key by key, so that what is left is what we did not interpret. A null
/// member counts as absent.
class JsonObject {
 public:
  JsonObject(Json object, std::string_view what)
      : members_(json_as<Json::object_t>(std::move(object), what)) {}

  template <typename T>
  std::optional<T> take_optional(const std::string& key) {
    const auto member = members_.extract(key);
    if (member.empty() || member.mapped().is_null()) return std::nullopt;
    return std::optional<T>(std::in_place, json_as<T>(std::move(member.mapped()), key));
  }

  template <typename T>
  T take(const std::string& key) {
    std::optional<T> value = take_optional<T>(key);
    if (!value) throw_damaged("'{}' is missing", key);
    return *std::move(value);
  }

  /// An absent array or object is empty.
  template <typename T>
  T take_or_empty(const std::string& key) {
    return take_optional<T>(key).value_or(T());
  }

  OtherKeys rest() const { return members_.empty() ? OtherKeys() : dump_json(members_); }

 private:
  Json::object_t members_;
};

}  // namespace skippr::iceberg

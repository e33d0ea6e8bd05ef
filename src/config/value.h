#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace skippr {

/// Config as it is written, before any default or `${NAME}` applies: what a file holds, and what
/// the command line and Python pass to an edit.
///
///     ConfigValue::map({{"s3_bucket", "b"}, {"anonymous", ConfigValue::boolean(true)}})
struct ConfigValue {
  enum class Kind : std::uint8_t { kNull, kText, kBoolean, kInteger, kReal, kList, kMap };

  /// Null, which means "not set".
  ConfigValue() = default;

  /// Text. An edit converts it to the declared type, so "5432" will do for a port.
  ConfigValue(std::string content) : kind(Kind::kText), text(std::move(content)) {}
  ConfigValue(const char* content) : kind(Kind::kText), text(content) {}

  static ConfigValue boolean(bool value);
  static ConfigValue integer(std::int64_t value);
  static ConfigValue real(double value);
  static ConfigValue list(std::vector<ConfigValue> items = {});
  static ConfigValue map(std::initializer_list<std::pair<std::string, ConfigValue>> members = {});

  bool is_null() const { return kind == Kind::kNull; }
  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }
  bool is_scalar() const { return !is_null() && !is_list() && !is_map(); }

  /// A map's member, or a null pointer.
  const ConfigValue* find(std::string_view name) const;

  /// A map's member, or a null value, so that look-ups can be chained.
  const ConfigValue& operator[](std::string_view name) const;

  /// A map's member, appended as null if it is absent. Turns a null into a map.
  ConfigValue& member(std::string_view name);

  /// Replaces a member where it stands, or appends it.
  void set(std::string_view name, ConfigValue value);

  /// A map's keys, in order.
  std::vector<std::string> keys() const;

  /// Compares content, not lines or the order of a map's keys.
  bool operator==(const ConfigValue& other) const;

  Kind kind = Kind::kNull;
  std::string text;                   ///< A scalar as it is spelt.
  std::vector<ConfigValue> children;  ///< A list's items or a map's members, in order.
  std::string key;                    ///< Its name in the map that holds it.
  int line = 0;                       ///< Counted from 1; 0 if it is not from a file.
};

}  // namespace skippr

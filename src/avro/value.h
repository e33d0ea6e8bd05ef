// Records as trees of values, which suits small files such as Iceberg's manifests.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "avro/container.h"
#include "avro/damage.h"

namespace skippr::avro {

/// The field ids in the records that a map is read as an array of.
inline constexpr std::int32_t kMapKeyId = 0;
inline constexpr std::int32_t kMapValueId = 1;

class Value;
using Array = std::vector<Value>;

/// Fields by Iceberg's field id, whatever their names and their order in the file.
class Record {
 public:
  template <typename T>
  Record& set(std::int32_t field_id, T value);

  /// Null if there is no such field.
  const Value& operator[](std::int32_t field_id) const;

  /// In the order of the file, if the record was read from one.
  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<std::int32_t> ids_;
  std::vector<Value> values_;
};

/// Any Avro datum. A union is the value of its branch, an enum its index, and a float or a double
/// its bytes. Reading one as a type that it does not have throws kSource.
class Value {
 public:
  Value() = default;
  explicit Value(bool value) : data_(value) {}
  explicit Value(std::signed_integral auto value) : data_(std::int64_t{value}) {}
  explicit Value(std::string value) : data_(std::move(value)) {}
  explicit Value(Array value) : data_(std::move(value)) {}
  explicit Value(Record value) : data_(std::move(value)) {}
  template <typename T>
  explicit Value(std::optional<T> value) : Value(value ? Value(*std::move(value)) : Value()) {}

  bool is_null() const { return std::holds_alternative<std::monostate>(data_); }

  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(data_);
  }

  /// T is bool, std::int64_t, std::string, Array or Record.
  template <typename T>
  const T& as() const {
    const T* held = std::get_if<T>(&data_);
    if (held == nullptr) throw_damaged("an Avro field is missing or has the wrong type");
    return *held;
  }

  template <typename T>
  std::optional<T> as_optional() const {
    return is_null() ? std::nullopt : std::optional<T>(as<T>());
  }

  std::int32_t as_int32() const {
    const std::int64_t value = as<std::int64_t>();
    if (!std::in_range<std::int32_t>(value)) throw_damaged("{} is too large for an int", value);
    return static_cast<std::int32_t>(value);
  }

 private:
  std::variant<std::monostate, bool, std::int64_t, std::string, Array, Record> data_;
};

/// Every union in the writer's schema must be of null and one other type, in that order.
void append_record(ContainerWriter& writer, Record record);

/// Calls `visit` with each record of an object container file, read by the file's own schema.
void read_container(std::string_view file, const std::function<void(const Record&)>& visit);

template <typename T>
Record& Record::set(std::int32_t field_id, T value) {
  ids_.push_back(field_id);
  values_.emplace_back(std::move(value));
  return *this;
}

inline const Value& Record::operator[](std::int32_t field_id) const {
  static const Value null;
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    if (ids_[i] == field_id) return values_[i];
  }
  return null;
}

}  // namespace skippr::avro

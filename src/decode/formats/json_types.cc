#include "decode/formats/json_types.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <simdutf.h>

#include "base/time.h"
#include "decode/formats/uuid_text.h"
#include "decode/values/dates.h"
#include "decode/values/notation.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// Nothing for a wrapper that is malformed.
using Unwrapped = std::optional<Node>;

const Node* member_named(const Node& object, std::string_view key) {
  for (const Node& member : Children(object)) {
    if (member.key == key) return &member;
  }
  return nullptr;
}

const Node* sole_member(const Node& object) {
  const Node* first = &object + 1;
  return object.kind() == Kind::kStruct && object.size > 1 && first->size + 1 == object.size
             ? first
             : nullptr;
}

/// The two scalars that are all of `object`, in this order; or nulls.
std::pair<const Node*, const Node*> sole_pair(const Node& object, std::string_view first,
                                              std::string_view second) {
  if (object.kind() != Kind::kStruct || object.size != 3) return {};
  const std::pair both(member_named(object, first), member_named(object, second));
  return both.first != nullptr && both.second != nullptr ? both : decltype(both)();
}

/// Unlike a JSON string, it is never taken for a date or a number.
Unwrapped wrapped_text(const Node& value) {
  if (value.kind() != Kind::kString) return std::nullopt;
  return Node{.text = value.text, .type = {Kind::kString}};
}

Unwrapped wrapped_number(const Node& value) {
  Node number;
  return read_number(value.text, number) ? Unwrapped(number) : std::nullopt;
}

Unwrapped wrapped_long(const Node& value) {
  const Unwrapped number = wrapped_number(value);
  return number && number->kind() == Kind::kLong ? number : std::nullopt;
}

Unwrapped wrapped_double(const Node& value) {
  const Unwrapped number = wrapped_number(value);
  if (!number) return std::nullopt;
  Node real{.real = 0, .type = {Kind::kDouble}};
  if (number->kind() == Kind::kDouble) {
    real.real = number->real;
  } else if (std::from_chars(value.text.begin(), value.text.end(), real.real).ec != std::errc()) {
    return std::nullopt;
  }
  return real;
}

/// A decimal with the digits that are written, or text if no decimal holds them.
Unwrapped wrapped_decimal(const Node& value) {
  if (!wrapped_number(value)) return std::nullopt;
  const std::string_view digits = value.text.substr(0, value.text.find_first_of("eE"));
  std::string_view power = value.text.substr(std::min(digits.size() + 1, value.text.size()));
  if (power.starts_with('+')) power.remove_prefix(1);
  std::int16_t exponent = 0;
  std::from_chars(power.begin(), power.end(), exponent);
  const std::size_t fraction = digits.contains('.') ? digits.size() - digits.find('.') - 1 : 0;
  const auto scale = static_cast<int>(std::clamp<std::int64_t>(
      static_cast<std::int64_t>(fraction) - exponent, 0, kMaxDecimalPrecision));
  const auto exact = read_scaled(value.text, kMaxDecimalPrecision, scale);
  if (!exact || exact->cut) return wrapped_text(value);
  int precision = 1;
  for (Int128 rest = exact->value / 10; rest != 0; rest /= 10) ++precision;
  return Node{.text = value.text, .type = Type::decimal(std::max(precision, scale), scale)};
}

Unwrapped wrapped_binary(const Node& value, Tape& tape) {
  if (value.kind() != Kind::kString) return std::nullopt;
  const std::string_view text = value.text;
  std::string bytes(simdutf::maximal_binary_length_from_base64(text.data(), text.size()), '\0');
  const simdutf::result decoded = simdutf::base64_to_binary(text.data(), text.size(), bytes.data());
  if (decoded.error != simdutf::SUCCESS) return std::nullopt;
  bytes.resize(decoded.count);
  return Node{.text = tape.keep(std::move(bytes)), .type = {Kind::kBinary}};
}

Unwrapped instant_after(const Node& count, std::int64_t micros_per_unit) {
  Node instant{.type = {Kind::kTimestampTz}};
  const Unwrapped units = wrapped_long(count);
  if (!units || __builtin_mul_overflow(units->integer, micros_per_unit, &instant.integer))
    return std::nullopt;
  return instant;
}

Unwrapped mongodb_date(const Node& value) {
  constexpr std::int64_t kMicrosPerMilli = 1000;
  if (const Node* count = sole_member(value); count != nullptr && count->key == "$numberLong") {
    return instant_after(*count, kMicrosPerMilli);
  }
  Node time;
  if (!read_iso_time(value.text, time)) return instant_after(value, kMicrosPerMilli);
  if (time.lossy) return value;  // So that its cut digits are counted.
  const std::int64_t unit = time.kind() == Kind::kDate ? kMicrosPerDay : 1;
  return Node{.integer = time.integer * unit, .type = {Kind::kTimestampTz}};
}

Unwrapped mongodb_binary(std::pair<const Node*, const Node*> parts, Tape& tape) {
  constexpr std::size_t kUuidBytes = 16;
  const auto [base64, subtype] = parts;
  const Unwrapped binary = base64 != nullptr ? wrapped_binary(*base64, tape) : std::nullopt;
  if (!binary || binary->text.size() != kUuidBytes ||
      (subtype->text != "04" && subtype->text != "4")) {
    return binary;
  }
  return Node{.text = tape.keep(uuid_text(binary->text)), .type = {Kind::kString}};
}

Unwrapped mongodb_scalar(const Node& object, Tape& tape) {
  const Node* value = sole_member(object);
  if (value == nullptr) return mongodb_binary(sole_pair(object, "$binary", "$type"), tape);
  const std::string_view tag = value->key;
  if (tag == "$oid" || tag == "$uuid") return wrapped_text(*value);
  if (tag == "$numberLong" || tag == "$numberInt") return wrapped_long(*value);
  if (tag == "$numberDouble") return wrapped_double(*value);
  if (tag == "$numberDecimal") return wrapped_decimal(*value);
  if (tag == "$date") return mongodb_date(*value);
  if (tag == "$binary") return mongodb_binary(sole_pair(*value, "base64", "subType"), tape);
  return std::nullopt;
}

/// It is a second and a counter within it, so it keeps both.
bool add_mongodb_timestamp(const Node& parts, std::string_view key, Tape& tape) {
  const auto [seconds, counter] = sole_pair(parts, "t", "i");
  const Unwrapped time =
      seconds != nullptr ? instant_after(*seconds, kMicrosPerSecond) : std::nullopt;
  if (!time) return false;
  const std::size_t both = tape.open(key, Kind::kStruct);
  tape.copy(*time, seconds->key);
  tape.copy(*counter, counter->key);
  tape.close(both);
  return true;
}

Unwrapped dynamodb_scalar(std::string_view tag, const Node& value, Tape& tape) {
  if (tag == "S") return wrapped_text(value);
  if (tag == "N") return wrapped_number(value);
  if (tag == "B") return wrapped_binary(value, tape);
  if (value.kind() != Kind::kBoolean) return std::nullopt;
  if (tag == "BOOL") return value;
  return tag == "NULL" ? Unwrapped(Node()) : std::nullopt;
}

bool add_dynamodb_set(const Node& set, std::string_view key, Tape& tape) {
  const auto element = [&](const Node& value) {
    return dynamodb_scalar(set.key.substr(0, 1), value, tape);
  };
  for (const Node& value : Children(set)) {
    if (!element(value)) return false;
  }
  const std::size_t list = tape.open(key, Kind::kList);
  for (const Node& value : Children(set)) tape.copy(*element(value), {});
  tape.close(list);
  return true;
}

void add_typed_children(const Node& container, std::string_view key, JsonTypes types, Tape& tape);

void add_typed_value(const Node& value, JsonTypes types, Tape& tape) {
  if (!is_nested(value.kind())) {
    Node scalar = value;
    scalar.may_repeat = types == JsonTypes::kCells;
    if (scalar.may_repeat && value.kind() == Kind::kString) set_cell(scalar, value.text);
    tape.copy(scalar, value.key);
  } else if (!(types == JsonTypes::kMongodb && add_mongodb_value(value, value.key, tape)) &&
             !(types == JsonTypes::kDynamodb && add_dynamodb_value(value, value.key, tape))) {
    add_typed_children(value, value.key, types, tape);
  }
}

void add_typed_children(const Node& container, std::string_view key, JsonTypes types, Tape& tape) {
  const std::size_t opened = tape.open(key, container.kind());
  tape.at(opened).may_repeat = types == JsonTypes::kCells;
  for (const Node& child : Children(container)) add_typed_value(child, types, tape);
  tape.close(opened);
}

}  // namespace

bool add_mongodb_value(const Node& object, std::string_view key, Tape& tape) {
  if (const Node* value = sole_member(object); value != nullptr && value->key == "$timestamp") {
    return add_mongodb_timestamp(*value, key, tape);
  }
  const Unwrapped value = mongodb_scalar(object, tape);
  if (value) tape.copy(*value, key);
  return value.has_value();
}

bool add_dynamodb_value(const Node& object, std::string_view key, Tape& tape) {
  const Node* content = sole_member(object);
  if (content == nullptr) return false;
  const std::string_view tag = content->key;
  const bool is_list = content->kind() == Kind::kList;
  if (is_list ? tag == "L" : tag == "M" && content->kind() == Kind::kStruct) {
    add_typed_children(*content, key, JsonTypes::kDynamodb, tape);
    return true;
  }
  if (is_list)
    return (tag == "SS" || tag == "NS" || tag == "BS") && add_dynamodb_set(*content, key, tape);
  const Unwrapped value = dynamodb_scalar(tag, *content, tape);
  if (value) tape.copy(*value, key);
  return value.has_value();
}

const Node& apply_json_types(const Node& record, JsonTypes types, Tape& tape) {
  if (record.kind() != Kind::kStruct) return record;
  tape.clear();
  add_typed_children(record, {}, types, tape);
  return tape.root();
}

}  // namespace skippr

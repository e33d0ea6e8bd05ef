#include "sinks/sql/stored_values.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/util/base64.h>
#include <arrow/util/string.h>

#include "base/time.h"
#include "decode/json_text.h"
#include "decode/values/dates.h"
#include "decode/values/numbers.h"
#include "decode/values/render.h"
#include "io/arrow_status.h"
#include "schema/arrow_schema.h"

namespace skippr::warehouse {
namespace {

constexpr std::string_view kReading = "read a stored value";

std::optional<Int128> exact_digits(std::string_view text, Type type) {
  Node number;
  if (!read_number(text, number)) return std::nullopt;
  const std::optional<Scaled> scaled = read_scaled(text, type.precision, type.scale);
  return scaled && !scaled->cut ? std::optional(scaled->value) : std::nullopt;
}

/// Days or microseconds. The ISO text may be from before its member was widened.
std::optional<Int128> count_time(std::string_view iso, Kind kind) {
  Node time;
  const bool is_time = kind == Kind::kTime ? read_iso_time("1970-01-01T" + std::string(iso), time)
                                           : read_iso_time(iso, time);
  if (!is_time) return std::nullopt;
  if (time.kind() == Kind::kDate) return time.integer * (kind == Kind::kDate ? 1 : kMicrosPerDay);
  return kind != Kind::kDate ? std::optional(time.integer) : std::nullopt;
}

Node json_string(std::string_view text) {
  Node node;
  node.text = text;
  node.type = {Kind::kString};
  return node;
}

/// Builds the values of one field. Each call adds exactly one.
class Reader {
 public:
  /// Both must outlive the reader.
  Reader(const Field& field, arrow::ArrayBuilder& builder) : field_(field), builder_(builder) {
    for (const Field& child : field.children) {
      if (child.is_stored()) parts_.emplace_back(child, part(static_cast<int>(parts_.size())));
    }
  }

  void add_null() const { check(builder_.AppendNull(), kReading); }

  void add_text(std::string_view text) const {
    switch (field_.type.kind) {
      case Kind::kBoolean: return add<arrow::BooleanBuilder>(text == "true");
      case Kind::kFloat: return add_real<arrow::FloatBuilder>(text);
      case Kind::kDouble: return add_real<arrow::DoubleBuilder>(text);
      case Kind::kDecimal: return add_decimal(text);
      case Kind::kString:
      case Kind::kJson: return add<arrow::StringBuilder>(text);
      case Kind::kBinary: return add_hex(text);
      default: return add_count(exact_digits(text, kBigInteger));
    }
  }

  void add_json(const Node& value) const {
    const Kind kind = field_.type.kind;
    if (value.is_null()) return add_null();
    if (kind == Kind::kStruct) return add_struct(value);
    if (is_nested(kind)) return add_entries(value);
    if (kind == Kind::kJson) return add_text(to_json(value));
    std::string scratch;
    const std::string_view text = to_text(value, scratch);
    if (is_temporal(kind)) return add_count(count_time(text, kind));
    if (kind != Kind::kBinary) return add_text(text);
    // Postgres writes its own bytes as hex, and ours are base64.
    if (text.starts_with("\\x")) return add_hex(text.substr(2));
    const arrow::Result<std::string> bytes = arrow::util::base64_decode(text);
    add<arrow::BinaryBuilder>(bytes.ok() ? std::string_view(*bytes) : text);
  }

  void add_stand_in() const { add_json(json_string("unreadable")); }

 private:
  template <typename Builder, typename... Value>
  void add(Value... value) const {
    check(static_cast<Builder&>(builder_).Append(value...), kReading);
  }

  arrow::ArrayBuilder& part(int index) const {
    if (field_.type.kind == Kind::kStruct) return *builder_.child(index);
    if (field_.type.kind == Kind::kList) {
      return *static_cast<arrow::ListBuilder&>(builder_).value_builder();
    }
    const auto& map = static_cast<arrow::MapBuilder&>(builder_);
    return index == 0 ? *map.key_builder() : *map.item_builder();
  }

  template <typename Builder>
  void add_real(std::string_view text) const {
    typename Builder::value_type value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    const bool is_number = error == std::errc() && end == text.end();
    add<Builder>(is_number ? value : std::numeric_limits<decltype(value)>::max());
  }

  template <typename Builder>
  void add_integer(std::optional<Int128> count) const {
    using Integer = Builder::value_type;
    const bool fits = count && static_cast<Integer>(*count) == *count;
    add<Builder>(fits ? static_cast<Integer>(*count) : std::numeric_limits<Integer>::max());
  }

  void add_count(std::optional<Int128> count) const {
    switch (field_.type.kind) {
      case Kind::kInt: return add_integer<arrow::Int32Builder>(count);
      case Kind::kDate: return add_integer<arrow::Date32Builder>(count);
      case Kind::kLong: return add_integer<arrow::Int64Builder>(count);
      case Kind::kTime: return add_integer<arrow::Time64Builder>(count.value_or(kMicrosPerDay));
      default: return add_integer<arrow::TimestampBuilder>(count);
    }
  }

  void add_decimal(std::string_view text) const {
    const Int128 digits = exact_digits(text, field_.type).value_or(greatest_decimal(field_.type));
    add<arrow::Decimal128Builder>(arrow::Decimal128(static_cast<std::int64_t>(digits >> 64),
                                                    static_cast<std::uint64_t>(digits)));
  }

  void add_hex(std::string_view hex) const {
    std::string bytes(hex.size() / 2, '\0');
    // Postgres writes small letters, and Arrow reads only capitals.
    const bool is_hex = arrow::ParseHexValues(arrow::internal::AsciiToUpper(hex),
                                              reinterpret_cast<std::uint8_t*>(bytes.data()))
                            .ok();
    add<arrow::BinaryBuilder>(is_hex ? std::string_view(bytes) : hex);
  }

  /// The value for each member. Nothing unless `object` is one, with no other members.
  std::optional<std::vector<const Node*>> members_of(const Node& object) const {
    if (object.kind() != Kind::kStruct) return std::nullopt;
    std::vector<const Node*> members(parts_.size());
    for (const Node& value : Children(object)) {
      const auto member = std::ranges::find_if(
          parts_, [&](const Reader& each) { return each.field_.name == value.key; });
      if (member == parts_.end()) return std::nullopt;
      members[member - parts_.begin()] = &value;
    }
    return members;
  }

  void add_struct(const Node& object) const {
    const auto members = members_of(object);
    add<arrow::StructBuilder>();
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      if (!members) {
        parts_[index].add_stand_in();
      } else if (const Node* value = (*members)[index]) {
        parts_[index].add_json(*value);
      } else {
        parts_[index].add_null();
      }
    }
  }

  void add_entries(const Node& container) const {
    const bool is_map = field_.type.kind == Kind::kMap;
    is_map ? add<arrow::MapBuilder>() : add<arrow::ListBuilder>();
    if (container.kind() != (is_map ? Kind::kStruct : Kind::kList)) {
      for (const Reader& each : parts_) each.add_stand_in();
      return;
    }
    for (const Node& entry : Children(container)) {
      if (is_map) parts_.front().add_json(json_string(entry.key));
      parts_.back().add_json(entry);
    }
  }

  const Field& field_;
  arrow::ArrayBuilder& builder_;
  std::vector<Reader> parts_;
};

template <typename Fill>
std::shared_ptr<arrow::Array> build(const Field& field, Fill fill) {
  Schema alone;
  alone.root.children = {field};
  const auto builder = check(arrow::MakeBuilder(arrow_schema(alone)->field(0)->type()), kReading);
  fill(Reader(field, *builder));
  return check(builder->Finish(), kReading);
}

}  // namespace

std::shared_ptr<arrow::Array> parse_json_column(const Field& field, const arrow::Array& texts) {
  return build(field, [&](const Reader& reader) {
    const auto add = [&](const Node& value) { reader.add_json(value); };
    for (const auto text : static_cast<const arrow::StringArray&>(texts)) {
      if (!text) {
        reader.add_null();
      } else if (!visit_json(*text, add)) {
        reader.add_stand_in();
      }
    }
  });
}

std::shared_ptr<arrow::Array> parse_text_column(Type type, const Database::TextRows& rows,
                                                std::size_t column) {
  return build({.type = type}, [&](const Reader& reader) {
    for (const auto& row : rows) row[column] ? reader.add_text(*row[column]) : reader.add_null();
  });
}

arrow::ArrayVector parse_text_rows(const Database::TextRows& rows,
                                   std::span<const Unload::Value> values) {
  arrow::ArrayVector columns;
  for (const Unload::Value& value : values) {
    columns.push_back(parse_text_column(value.type, rows, columns.size()));
  }
  return columns;
}

__int128 greatest_decimal(Type type) {
  Int128 digits = 0;
  for (int place = 0; place < type.precision; ++place) digits = digits * 10 + 9;
  return digits;
}

}  // namespace skippr::warehouse

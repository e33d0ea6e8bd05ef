#include "iceberg/avro/binary.h"

#include <utility>

namespace skippr::iceberg::avro {
namespace {

/// Nulls and empty records take no bytes, so the input's size does not bound their number. This
/// allows a manifest entry with the metrics of over 100,000 columns.
constexpr std::int64_t kMaxValuesPerDatum = 2'000'000;

}  // namespace

void write_long(std::string& out, std::int64_t value) {
  auto zigzag = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out.push_back(static_cast<char>(zigzag | 0x80));
  out.push_back(static_cast<char>(zigzag));
}

void write_bytes(std::string& out, std::string_view bytes) {
  write_long(out, std::ssize(bytes));
  out += bytes;
}

void write_value(std::string& out, const Schema& schema, const Value& value) {
  switch (schema.kind) {
    case Kind::kNull: break;
    case Kind::kBoolean: out.push_back(value.as<bool>() ? '\1' : '\0'); break;
    case Kind::kInteger: write_long(out, value.as<std::int64_t>()); break;
    case Kind::kBytes: write_bytes(out, value.as<std::string>()); break;
    case Kind::kFixed: out += value.as<std::string>(); break;
    case Kind::kRecord:
      for (const Schema& field : schema.children) {
        write_value(out, field, value.as<Record>()[field.field_id]);
      }
      break;
    case Kind::kArray:
      if (const auto& items = value.as<Array>(); !items.empty()) {
        write_long(out, std::ssize(items));
        for (const Value& item : items) write_value(out, schema.children.front(), item);
      }
      write_long(out, 0);
      break;
    case Kind::kUnion:
      write_long(out, value.is_null() ? 0 : 1);
      if (!value.is_null()) write_value(out, schema.children.at(1), value);
      break;
  }
}

std::int64_t Reader::read_long() {
  std::uint64_t zigzag = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(read_fixed(1).front());
    zigzag |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }
  throw_damaged("an Avro number does not end");
}

std::string_view Reader::read_fixed(std::int64_t size) {
  if (size < 0 || size > std::ssize(rest_)) throw_damaged("the Avro data is cut short");
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

Value Reader::read_value(const Schema& schema) {
  values_left_ = kMaxValuesPerDatum;
  return read_nested(schema);
}

Value Reader::read_nested(const Schema& schema) {
  if (--values_left_ < 0) throw_damaged("an Avro record has too many values");
  switch (schema.kind) {
    case Kind::kNull: return {};
    case Kind::kBoolean: return Value(read_fixed(1).front() != 0);
    case Kind::kInteger: return Value(read_long());
    case Kind::kBytes: return Value(std::string(read_bytes()));
    case Kind::kFixed: return Value(std::string(read_fixed(schema.size)));
    case Kind::kRecord: {
      Record record;
      for (const Schema& field : schema.children) record.set(field.field_id, read_nested(field));
      return Value(std::move(record));
    }
    case Kind::kArray: return Value(read_array(schema.children.front()));
    case Kind::kUnion: {
      const std::int64_t branch = read_long();
      if (branch < 0 || branch >= std::ssize(schema.children)) {
        throw_damaged("an Avro union has no branch {}", branch);
      }
      return read_nested(schema.children[branch]);
    }
  }
  std::unreachable();
}

Array Reader::read_array(const Schema& item) {
  Array items;
  while (const std::int64_t count = read_long()) {
    if (count < 0) read_long();  // A negated count is followed by the block's size in bytes.
    const std::int64_t step = count < 0 ? -1 : 1;
    for (std::int64_t i = 0; i != count; i += step) items.push_back(read_nested(item));
  }
  return items;
}

}  // namespace skippr::iceberg::avro

#include "avro/value.h"

#include "avro/binary.h"

namespace skippr::avro {
namespace {

/// Nulls and empty records take no bytes, so the input's size does not bound their number. This
/// allows a manifest entry with the metrics of over 100,000 columns.
constexpr std::int64_t kMaxValuesPerRecord = 2'000'000;
constexpr std::int64_t kMaxContentBytes = 256 << 20;

void write_value(std::string& out, const Type& type, const Value& value) {
  switch (type.kind) {
    case Kind::kNull: break;
    case Kind::kBoolean: out.push_back(value.as<bool>() ? '\1' : '\0'); break;
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum: write_long(out, value.as<std::int64_t>()); break;
    case Kind::kBytes:
    case Kind::kString: write_bytes(out, value.as<std::string>()); break;
    case Kind::kFloat:
    case Kind::kDouble:
    case Kind::kFixed: out += value.as<std::string>(); break;
    case Kind::kRecord:
      for (const Member& field : type.members) {
        write_value(out, *field.type, value.as<Record>()[field.field_id]);
      }
      break;
    case Kind::kArray:
    case Kind::kMap:
      if (const auto& items = value.as<Array>(); !items.empty()) {
        const bool is_map = type.kind == Kind::kMap;
        write_long(out, std::ssize(items));
        for (const Value& item : items) {
          if (is_map) write_bytes(out, item.as<Record>()[kMapKeyId].as<std::string>());
          write_value(out, type.item(), is_map ? item.as<Record>()[kMapValueId] : item);
        }
      }
      write_long(out, 0);
      break;
    case Kind::kUnion:
      write_long(out, value.is_null() ? 0 : 1);
      if (!value.is_null()) write_value(out, *type.members.at(1).type, value);
      break;
  }
}

/// Reads one record.
class TreeReader {
 public:
  explicit TreeReader(Reader& reader) : reader_(reader) {}

  Value read(const Type& type, int depth) {
    if (--values_left_ < 0) throw_damaged("an Avro record has too many values");
    if (depth > kMaxDepth) throw_damaged("an Avro record is nested too deeply");
    if (reader_.position() > kMaxContentBytes) throw_damaged("an Avro block expands too far");
    switch (type.kind) {
      case Kind::kNull: return {};
      case Kind::kBoolean: return Value(reader_.read_boolean());
      case Kind::kInt:
      case Kind::kLong:
      case Kind::kEnum: return Value(reader_.read_long());
      case Kind::kFloat: return Value(std::string(reader_.read_fixed(sizeof(float))));
      case Kind::kDouble: return Value(std::string(reader_.read_fixed(sizeof(double))));
      case Kind::kBytes:
      case Kind::kString:
      case Kind::kFixed: return Value(std::string(reader_.read_bytes(type)));
      case Kind::kRecord: return Value(read_fields(type, depth + 1));
      case Kind::kArray:
      case Kind::kMap: return Value(read_items(type, depth + 1));
      case Kind::kUnion: return read(*type.members[reader_.read_branch(type)].type, depth);
    }
    std::unreachable();
  }

 private:
  Record read_fields(const Type& type, int depth) {
    Record record;
    for (const Member& field : type.members) record.set(field.field_id, read(*field.type, depth));
    return record;
  }

  Array read_items(const Type& type, int depth) {
    Array items;
    reader_.read_items([&] {
      items.push_back(type.kind == Kind::kMap ? Value(read_entry(type, depth))
                                              : read(type.item(), depth));
    });
    return items;
  }

  Record read_entry(const Type& map, int depth) {
    Record entry;
    entry.set(kMapKeyId, std::string(reader_.read_bytes()));
    entry.set(kMapValueId, read(map.item(), depth));
    return entry;
  }

  Reader& reader_;
  std::int64_t values_left_ = kMaxValuesPerRecord;
};

}  // namespace

void append_record(ContainerWriter& writer, Record record) {
  std::string bytes;
  write_value(bytes, writer.schema().root(), Value(std::move(record)));
  writer.append(bytes);
}

void read_container(std::string_view file, const std::function<void(const Record&)>& visit) {
  ContainerReader container(stream_bytes(file), kMaxContentBytes);
  while (Reader* reader = container.next_record()) {
    const std::int64_t start = reader->position();
    const Value record = TreeReader(*reader).read(container.schema().root(), 0);
    if (reader->position() == start) throw_damaged("an Avro block claims records of no size");
    visit(record.as<Record>());
  }
}

}  // namespace skippr::avro

#include "decode/formats/avro/as_json.h"

#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/avro/scalars.h"
#include "decode/formats/typed_values.h"
#include "decode/values/render.h"

namespace skippr {
namespace {

class JsonWriter {
 public:
  JsonWriter(avro::Reader& reader, RowScale& scale) : reader_(reader), scale_(scale) {}

  void write(const avro::Type& type, int depth) {
    if (depth > avro::kMaxDepth) throw_too_deep();
    switch (type.kind) {
      case avro::Kind::kUnion: write(*type.members[reader_.read_branch(type)].type, depth); break;
      case avro::Kind::kRecord: write_record(type, depth + 1); break;
      case avro::Kind::kArray:
      case avro::Kind::kMap: write_items(type, depth + 1); break;
      default: type.logical == avro::Logical::kDuration ? write_duration() : write_scalar(type);
    }
    weigh();
  }

  std::string take() && { return std::move(text_); }

 private:
  [[noreturn]] static void throw_too_deep() {
    throw Error(ErrorKind::kSource,
                fmt::format("a recursive Avro value is nested over {} deep", avro::kMaxDepth),
                "Write it as an array, or leave the file out with `exclude`.");
  }

  void weigh() { scale_.add_bytes(text_.size() - std::exchange(weighed_, text_.size())); }

  void separate() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  }

  void write_key(std::string_view key) {
    separate();
    append_json_string(text_, key);
    text_ += ':';
    weigh();
  }

  void write_record(const avro::Type& type, int depth) {
    text_ += '{';
    for (const avro::Member& field : type.members) {
      write_key(field.name);
      write(*field.type, depth);
    }
    text_ += '}';
  }

  void write_items(const avro::Type& type, int depth) {
    const bool is_map = type.kind == avro::Kind::kMap;
    text_ += is_map ? '{' : '[';
    reader_.read_items([&] {
      is_map ? write_key(reader_.read_bytes()) : separate();
      write(type.item(), depth);
    });
    text_ += is_map ? '}' : ']';
  }

  void write_duration() {
    text_ += '{';
    const auto counts = read_duration(reader_);
    for (const auto [part, count] : std::views::zip(kDurationParts, counts)) {
      write_key(part);
      text_ += fmt::to_string(count);
    }
    text_ += '}';
  }

  void write_scalar(const avro::Type& type) {
    Node node;
    node.type = type_from_avro(type);
    switch (node.kind()) {
      case Kind::kUntyped: break;
      case Kind::kBoolean: node.integer = reader_.read_boolean() ? 1 : 0; break;
      case Kind::kInt:
      case Kind::kDate: node.integer = reader_.read_int(); break;
      case Kind::kLong: node.integer = reader_.read_long(); break;
      case Kind::kFloat: node.real = reader_.read_real<float>(); break;
      case Kind::kDouble: node.real = reader_.read_real<double>(); break;
      case Kind::kTime: node.integer = read_time_of_day(reader_, type); break;
      case Kind::kTimestamp:
      case Kind::kTimestampTz: set_ticks(node, reader_.read_long(), unit_from_avro(type)); break;
      default: node.text = read_text(reader_, type, scratch_);
    }
    append_json(text_, node);
  }

  avro::Reader& reader_;
  RowScale& scale_;
  std::string text_;
  std::size_t weighed_ = 0;
  std::string scratch_;
};

}  // namespace

std::string read_as_json(avro::Reader& reader, const avro::Type& type, RowScale& scale) {
  JsonWriter writer(reader, scale);
  writer.write(type, 0);
  return std::move(writer).take();
}

}  // namespace skippr

#include "sinks/sql/json_column.h"

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>

#include "base/text.h"
#include "io/arrow_status.h"
#include "io/arrow_text.h"

namespace skippr::warehouse {
namespace {

/// Writes the values of one array. All that can be looked up beforehand is.
class Writer {
 public:
  Writer(const Field& field, const arrow::Array& array) : kind_(field.type.kind), array_(array) {
    append_json_string(key_, field.name);
    key_ += ':';
    for (const Field& child : field.children) {
      if (child.is_stored()) parts_.emplace_back(child, part(static_cast<int>(parts_.size())));
    }
  }

  void write(std::string& out, std::int64_t row) const {
    if (array_.IsNull(row)) {
      out += "null";
      return;
    }
    switch (kind_) {
      case Kind::kBoolean: out += as<arrow::BooleanArray>().Value(row) ? "true" : "false"; break;
      case Kind::kInt: write_number<arrow::Int32Array>(out, row); break;
      case Kind::kLong: write_number<arrow::Int64Array>(out, row); break;
      case Kind::kFloat: write_number<arrow::FloatArray>(out, row); break;
      case Kind::kDouble: write_number<arrow::DoubleArray>(out, row); break;
      case Kind::kDecimal: out += value_text(array_, row); break;
      case Kind::kJson: out += as<arrow::StringArray>().GetView(row); break;
      case Kind::kString: append_json_string(out, as<arrow::StringArray>().GetView(row)); break;
      case Kind::kStruct: write_struct(out, row); break;
      case Kind::kList:
      case Kind::kMap: write_entries(out, row); break;
      default: append_json_string(out, value_text(array_, row));
    }
  }

 private:
  template <typename Array>
  const Array& as() const {
    return static_cast<const Array&>(array_);
  }

  const arrow::Array& part(int index) const {
    if (kind_ == Kind::kStruct) return *as<arrow::StructArray>().field(index);
    if (kind_ == Kind::kList) return *as<arrow::ListArray>().values();
    return index == 0 ? *as<arrow::MapArray>().keys() : *as<arrow::MapArray>().items();
  }

  template <typename Array>
  void write_number(std::string& out, std::int64_t row) const {
    const auto value = as<Array>().Value(row);
    if (!std::isfinite(value)) {
      append_json_string(out, value_text(array_, row));
      return;
    }
    std::array<char, 32> digits;
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }

  void write_struct(std::string& out, std::int64_t row) const {
    out += '{';
    for (const Writer& member : parts_) {
      if (&member != parts_.data()) out += ',';
      out += member.key_;
      member.write(out, row);
    }
    out += '}';
  }

  void write_entries(std::string& out, std::int64_t row) const {
    const bool is_map = kind_ == Kind::kMap;
    const std::int64_t first = as<arrow::ListArray>().value_offset(row);
    const std::int64_t end = as<arrow::ListArray>().value_offset(row + 1);
    out += is_map ? '{' : '[';
    for (std::int64_t entry = first; entry < end; ++entry) {
      if (entry > first) out += ',';
      if (is_map) {
        append_json_string(out, value_text(parts_.front().array_, entry));
        out += ':';
      }
      parts_.back().write(out, entry);
    }
    out += is_map ? '}' : ']';
  }

  Kind kind_;
  const arrow::Array& array_;
  /// What comes before it in an object.
  std::string key_;
  std::vector<Writer> parts_;
};

}  // namespace

std::shared_ptr<arrow::Array> json_column(const Field& field, const arrow::Array& values) {
  const Writer writer(field, values);
  arrow::StringBuilder texts;
  std::string text;
  for (std::int64_t row = 0; row < values.length(); ++row) {
    text.clear();
    writer.write(text, row);
    check(values.IsNull(row) ? texts.AppendNull() : texts.Append(text), "write JSON");
  }
  return check(texts.Finish(), "write JSON");
}

}  // namespace skippr::warehouse

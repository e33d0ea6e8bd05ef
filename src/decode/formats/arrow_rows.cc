#include "decode/formats/arrow_rows.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/float16.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "decode/formats/arrow_layout.h"
#include "decode/formats/row_limits.h"
#include "decode/formats/typed_values.h"
#include "decode/formats/uuid_text.h"
#include "decode/input/encoding.h"
#include "decode/values/render.h"
#include "io/shredded.h"
#include "schema/retyped_mark.h"
#include "schema/uuid_mark.h"

namespace skippr {
namespace {

using Id = arrow::Type;

std::optional<Type> our_type(const arrow::DataType& type) {
  switch (type.id()) {
    case Id::NA: return Type{};
    case Id::BOOL: return Type{Kind::kBoolean};
    case Id::INT8:
    case Id::INT16:
    case Id::INT32:
    case Id::UINT8:
    case Id::UINT16: return Type{Kind::kInt};
    case Id::UINT32:
    case Id::INT64: return Type{Kind::kLong};
    case Id::DURATION: return kSeconds;
    case Id::UINT64: return Type::decimal(20, 0);
    case Id::HALF_FLOAT:
    case Id::FLOAT: return Type{Kind::kFloat};
    case Id::DOUBLE: return Type{Kind::kDouble};
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return decimal_or_text(decimal.precision(), decimal.scale());
    }
    case Id::DATE32:
    case Id::DATE64: return Type{Kind::kDate};
    case Id::TIME32:
    case Id::TIME64: return Type{Kind::kTime};
    case Id::TIMESTAMP:
      return Type{static_cast<const arrow::TimestampType&>(type).timezone().empty()
                      ? Kind::kTimestamp
                      : Kind::kTimestampTz};
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW: return Type{Kind::kString};
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY: return Type{Kind::kBinary};
    case Id::STRUCT:
    case Id::SPARSE_UNION:
    case Id::DENSE_UNION: return Type{Kind::kStruct};
    case Id::LIST_VIEW:
    case Id::LARGE_LIST_VIEW:
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST: return Type{Kind::kList};
    case Id::MAP: return Type{Kind::kMap};
    default: return std::nullopt;
  }
}

std::int64_t integer_at(const arrow::Array& array, std::int64_t row) {
  const arrow::ArrayData& data = *array.data();
  switch (array.type_id()) {
    case Id::BOOL: return as<arrow::BooleanArray>(array).Value(row) ? 1 : 0;
    case Id::INT8: return data.GetValues<std::int8_t>(1)[row];
    case Id::INT16: return data.GetValues<std::int16_t>(1)[row];
    case Id::UINT8: return data.GetValues<std::uint8_t>(1)[row];
    case Id::UINT16: return data.GetValues<std::uint16_t>(1)[row];
    case Id::UINT32: return data.GetValues<std::uint32_t>(1)[row];
    case Id::INT32:
    case Id::DATE32:
    case Id::TIME32: return data.GetValues<std::int32_t>(1)[row];
    case Id::DATE64: return floor_divide(data.GetValues<std::int64_t>(1)[row], 86'400'000);
    default: return data.GetValues<std::int64_t>(1)[row];
  }
}

double real_at(const arrow::Array& array, std::int64_t row) {
  if (array.type_id() == Id::DOUBLE) return as<arrow::DoubleArray>(array).Value(row);
  if (array.type_id() == Id::FLOAT) return as<arrow::FloatArray>(array).Value(row);
  return arrow::util::Float16::FromBits(as<arrow::HalfFloatArray>(array).Value(row)).ToDouble();
}

std::string_view text_at(const arrow::Array& array, std::int64_t row, Tape& tape) {
  switch (array.type_id()) {
    case Id::UINT64: return tape.keep(fmt::to_string(as<arrow::UInt64Array>(array).Value(row)));
    case Id::DECIMAL32: return tape.keep(as<arrow::Decimal32Array>(array).FormatValue(row));
    case Id::DECIMAL64: return tape.keep(as<arrow::Decimal64Array>(array).FormatValue(row));
    case Id::DECIMAL128: return tape.keep(as<arrow::Decimal128Array>(array).FormatValue(row));
    case Id::DECIMAL256: return tape.keep(as<arrow::Decimal256Array>(array).FormatValue(row));
    case Id::STRING:
    case Id::BINARY: return as<arrow::BinaryArray>(array).GetView(row);
    case Id::LARGE_STRING:
    case Id::LARGE_BINARY: return as<arrow::LargeBinaryArray>(array).GetView(row);
    case Id::FIXED_SIZE_BINARY: return as<arrow::FixedSizeBinaryArray>(array).GetView(row);
    default: return as<arrow::BinaryViewArray>(array).GetView(row);
  }
}

/// Reads one Arrow column, and those below it, onto a tape.
class ColumnReader {
 public:
  ColumnReader(std::string key, const arrow::Field& field, std::shared_ptr<arrow::Array> array)
      : key_(std::move(key)), array_(std::move(array)) {
    const std::string extension = unwrap();
    const auto type = our_type(*array_->type());
    if (!type || !is_utf8(key_)) {
      throw Error(ErrorKind::kSource,
                  fmt::format("cannot load the column '{}' of type {}", escape_invalid_utf8(key_),
                              array_->type()->ToString()),
                  "Convert or rename that column, or leave the file out with `exclude`.");
    }
    is_uuid_ = extension == "arrow.uuid";
    type_ = is_uuid_ ? Type{Kind::kString} : *type;
    if (extension == "arrow.json") type_ = {Kind::kJson};
    if (extension == "arrow.bool8") type_ = {Kind::kBoolean};
    holds_uuids_ = is_uuid_ || (is_marked_as_uuid(field) && type_.kind == Kind::kString);
    is_retyped_ = array_->type_id() == Id::DURATION ||
                  (is_marked_as_retyped(field) && !is_number(type_.kind));
    add_children();
  }

  int depth() const {
    int deepest = 0;
    for (const ColumnReader& child : children_) deepest = std::max(deepest, child.depth());
    return deepest + (is_nested(type_.kind) ? 1 : 0);
  }

  void read_specimen(Tape& tape) const {
    if (!is_nested(type_.kind)) {
      add_scalar(tape);
      return;
    }
    const std::size_t container = tape.open(key_, type_.kind);
    for (const ColumnReader& child : children_) child.read_specimen(tape);
    tape.close(container);
  }

  /// Sets `fault` if the value cannot be stored, but completes the tape all the same.
  void read(std::int64_t row, Tape& tape, std::optional<Failure>& fault) const {
    for (const auto& encoded : encoded_) {
      if (row != kNoValue) row = value_index(*encoded, row);
    }
    if (row == kNoValue || array_->IsNull(row)) {
      tape.add(key_);
    } else if (is_nested(type_.kind)) {
      const std::size_t container = tape.open(key_, type_.kind);
      read_children(row, tape, fault);
      tape.close(container);
    } else {
      read_scalar(row, tape, fault);
    }
  }

 private:
  /// Moves `array_` to the values under any encodings. Returns the name of any extension.
  std::string unwrap() {
    if (is_shredded(*array_->type())) array_ = arrow::MakeArray(assemble(array_->data()));
    std::string extension;
    while (true) {
      if (array_->type_id() == Id::EXTENSION) {
        extension = as<arrow::ExtensionArray>(*array_).extension_type()->extension_name();
        array_ = std::shared_ptr(as<arrow::ExtensionArray>(*array_).storage());
      } else if (auto values = encoded_values(*array_)) {
        encoded_.push_back(std::exchange(array_, std::move(values)));
      } else {
        return extension;
      }
    }
  }

  void add_children() {
    if (!is_nested(type_.kind)) return;
    const arrow::ArrayVector arrays = children_of(*array_);
    const arrow::DataType& type = *array_->type();
    const auto& fields = type_.kind == Kind::kMap ? type.field(0)->type()->fields() : type.fields();
    for (const auto& [field, array] : std::views::zip(fields, arrays)) {
      std::string key;
      if (type_.kind == Kind::kStruct) {
        key = field->name();
        // Parquet allows a name twice. A space keeps the keys apart and their column name the same.
        while (std::ranges::contains(children_, key, &ColumnReader::key_)) key += ' ';
      }
      children_.emplace_back(std::move(key), *field, array);
    }
  }

  void read_children(std::int64_t row, Tape& tape, std::optional<Failure>& fault) const {
    if (arrow::is_union(array_->type_id())) {
      const auto [child, index] = chosen_child(*array_, row);
      children_[child].read(index, tape, fault);
      return;
    }
    const auto [begin, end] = child_range(*array_, row);
    for (std::int64_t index = begin; index < end; ++index) {
      for (const ColumnReader& child : children_) child.read(index, tape, fault);
    }
  }

  Node& add_scalar(Tape& tape) const {
    Node& node = tape.add(key_);
    node.type = type_;
    node.is_uuid = holds_uuids_;
    node.is_retyped = is_retyped_;
    return node;
  }

  void read_scalar(std::int64_t row, Tape& tape, std::optional<Failure>& fault) const {
    Node& node = add_scalar(tape);
    switch (type_.kind) {
      case Kind::kFloat:
      case Kind::kDouble: node.real = real_at(*array_, row); break;
      case Kind::kDecimal:
        if (is_retyped_) return read_duration(integer_at(*array_, row), node, tape);
        [[fallthrough]];
      case Kind::kBinary: node.text = text_at(*array_, row, tape); break;
      case Kind::kString:
      case Kind::kJson:
        node.text = text_at(*array_, row, tape);
        if (is_uuid_) node.text = tape.keep(uuid_text(node.text));
        if (!is_utf8(node.text)) {
          fault = {failure::kInvalidText, label() + " is not valid UTF-8"};
        }
        break;
      case Kind::kTime:
      case Kind::kTimestamp:
      case Kind::kTimestampTz:
        if (!set_ticks(node, integer_at(*array_, row), time_unit())) {
          fault = {failure::kTypeMismatch, label() + " is too far from 1970"};
        }
        break;
      default: node.integer = integer_at(*array_, row);
    }
  }

  void read_duration(std::int64_t ticks, Node& node, Tape& tape) const {
    const auto unit = static_cast<const arrow::DurationType&>(*array_->type()).unit();
    node.text = tape.keep(format_seconds(ticks, unit));
    node.integer = ticks;
  }

  arrow::TimeUnit::type time_unit() const {
    const arrow::DataType& type = *array_->type();
    return type_.kind == Kind::kTime ? static_cast<const arrow::TimeType&>(type).unit()
                                     : static_cast<const arrow::TimestampType&>(type).unit();
  }

  std::string label() const {
    return key_.empty() ? "a value in a list or a map" : fmt::format("'{}'", key_);
  }

  std::string key_;
  std::shared_ptr<arrow::Array> array_;
  /// The dictionary or run-end arrays whose values `array_` holds, outermost first.
  arrow::ArrayVector encoded_;
  Type type_;
  /// As sixteen bytes each, and in that form or as text.
  bool is_uuid_ = false;
  bool holds_uuids_ = false;
  bool is_retyped_ = false;
  std::vector<ColumnReader> children_;
};

}  // namespace

void parse_rows(const arrow::RecordBatch& batch, const Limits& limits, RecordSink& sink) {
  const arrow::Field row_field("", arrow::struct_(batch.schema()->fields()));
  const ColumnReader reader(
      "", row_field,
      std::make_shared<arrow::StructArray>(row_field.type(), batch.num_rows(), batch.columns()));
  require_depth(reader.depth(), limits);
  Tape tape;
  reader.read_specimen(tape);
  sink.declare(tape.root());
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    std::optional<Failure> fault;
    tape.clear();
    reader.read(row, tape, fault);
    if (fault) {
      sink.reject(std::move(*fault), to_json(tape.root()));
    } else {
      sink.accept(tape.root(), {});
    }
  }
}

}  // namespace skippr

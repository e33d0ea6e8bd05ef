#include "decode/formats/arrow_rows.h"

#include <algorithm>
#include <array>
#include <optional>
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
#include "decode/input/encoding.h"
#include "decode/values/render.h"
#include "schema/uuid_mark.h"

namespace skippr {
namespace {

using Id = arrow::Type;

template <typename T>
const T& as(const arrow::Array& array) {
  return static_cast<const T&>(array);
}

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
    case Id::INT64:
    case Id::DURATION: return Type{Kind::kLong};
    case Id::UINT64: return Type::decimal(20, 0);
    case Id::HALF_FLOAT:
    case Id::FLOAT: return Type{Kind::kFloat};
    case Id::DOUBLE: return Type{Kind::kDouble};
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      const bool fits = decimal.precision() <= kMaxDecimalPrecision && decimal.scale() >= 0 &&
                        decimal.scale() <= decimal.precision();
      return fits ? Type::decimal(decimal.precision(), decimal.scale()) : Type{Kind::kString};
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
    case Id::STRUCT: return Type{Kind::kStruct};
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

/// From "000" to "999", in static storage.
std::string_view three_digits(std::int64_t number) {
  static constexpr auto kDigits = [] {
    std::array<std::array<char, 3>, 1000> digits{};
    for (int n = 0; n < 1000; ++n) {
      digits[n] = {static_cast<char>('0' + (n / 100)), static_cast<char>('0' + (n / 10 % 10)),
                   static_cast<char>('0' + (n % 10))};
    }
    return digits;
  }();
  return {kDigits[number].data(), kDigits[number].size()};
}

std::string format_uuid(std::string_view bytes) {
  std::string text;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[index]));
  }
  return text;
}

template <typename ListArray>
std::pair<std::int64_t, std::int64_t> list_range(const arrow::Array& array, std::int64_t row) {
  const auto& list = as<ListArray>(array);
  return {list.value_offset(row), list.value_offset(row) + list.value_length(row)};
}

/// Reads one Arrow column, and those below it, onto a tape.
class ColumnReader {
 public:
  ColumnReader(std::string key, std::shared_ptr<arrow::Array> array, bool is_marked = false)
      : key_(std::move(key)), array_(std::move(array)) {
    std::string extension;
    if (array_->type_id() == Id::EXTENSION) {
      extension = as<arrow::ExtensionArray>(*array_).extension_type()->extension_name();
      array_ = as<arrow::ExtensionArray>(*array_).storage();
    }
    if (array_->type_id() == Id::DICTIONARY) {
      indices_ = std::static_pointer_cast<arrow::DictionaryArray>(array_);
      array_ = indices_->dictionary();
    }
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
    holds_uuids_ = is_uuid_ || (is_marked && type_.kind == Kind::kString);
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
    const bool has_value = !indices_ || indices_->IsValid(row);
    if (indices_ && has_value) row = indices_->GetValueIndex(row);
    if (!has_value || array_->IsNull(row)) {
      tape.add(key_);
    } else if (is_nested(type_.kind)) {
      const std::size_t container = tape.open(key_, type_.kind);
      const auto [begin, end] = child_range(row);
      for (std::int64_t index = begin; index < end; ++index) {
        for (const ColumnReader& child : children_) child.read(index, tape, fault);
      }
      tape.close(container);
    } else {
      read_scalar(row, tape, fault);
    }
  }

 private:
  void add_children() {
    if (type_.kind == Kind::kStruct) {
      for (int index = 0; index < array_->num_fields(); ++index) {
        std::string key = array_->type()->field(index)->name();
        // Parquet allows a name twice. A space keeps the keys apart and their column name the same.
        while (std::ranges::contains(children_, key, &ColumnReader::key_)) key += ' ';
        children_.emplace_back(std::move(key), as<arrow::StructArray>(*array_).field(index),
                               is_marked_as_uuid(*array_->type()->field(index)));
      }
    } else if (type_.kind == Kind::kMap) {
      children_.emplace_back("", as<arrow::MapArray>(*array_).keys());
      children_.emplace_back("", as<arrow::MapArray>(*array_).items());
    } else if (type_.kind == Kind::kList) {
      children_.emplace_back("", arrow::MakeArray(array_->data()->child_data[0]),
                             is_marked_as_uuid(*array_->type()->field(0)));
    }
  }

  std::pair<std::int64_t, std::int64_t> child_range(std::int64_t row) const {
    switch (array_->type_id()) {
      case Id::STRUCT: return {row, row + 1};
      case Id::LARGE_LIST: return list_range<arrow::LargeListArray>(*array_, row);
      case Id::FIXED_SIZE_LIST: return list_range<arrow::FixedSizeListArray>(*array_, row);
      default: return list_range<arrow::ListArray>(*array_, row);
    }
  }

  Node& add_scalar(Tape& tape) const {
    Node& node = tape.add(key_);
    node.type = type_;
    node.is_uuid = holds_uuids_;
    return node;
  }

  void read_scalar(std::int64_t row, Tape& tape, std::optional<Failure>& fault) const {
    Node& node = add_scalar(tape);
    switch (type_.kind) {
      case Kind::kFloat:
      case Kind::kDouble: node.real = real_at(*array_, row); break;
      case Kind::kDecimal:
      case Kind::kBinary: node.text = text_at(*array_, row, tape); break;
      case Kind::kString:
      case Kind::kJson:
        node.text = text_at(*array_, row, tape);
        if (is_uuid_) node.text = tape.keep(format_uuid(node.text));
        if (!is_utf8(node.text)) {
          fault = {failure::kInvalidText, fmt::format("'{}' is not valid UTF-8", key_)};
        }
        break;
      case Kind::kTime:
      case Kind::kTimestamp:
      case Kind::kTimestampTz:
        if (!read_micros(integer_at(*array_, row), node)) {
          fault = {failure::kTypeMismatch, fmt::format("'{}' is too far from 1970", key_)};
        }
        break;
      default: node.integer = integer_at(*array_, row);
    }
  }

  bool read_micros(std::int64_t ticks, Node& node) const {
    const arrow::DataType& type = *array_->type();
    const auto unit = type_.kind == Kind::kTime
                          ? static_cast<const arrow::TimeType&>(type).unit()
                          : static_cast<const arrow::TimestampType&>(type).unit();
    if (unit == arrow::TimeUnit::NANO) {
      node.integer = floor_divide(ticks, 1000);
      node.lossy = ticks % 1000 != 0;
      if (node.lossy) node.text = three_digits(((ticks % 1000) + 1000) % 1000);
      return true;
    }
    constexpr std::array<std::int64_t, 3> kMicrosPerTick = {kMicrosPerSecond, 1000, 1};
    if (!__builtin_mul_overflow(ticks, kMicrosPerTick[unit], &node.integer)) return true;
    node.type = {Kind::kLong};  // So that the deadletter shows the count itself.
    node.integer = ticks;
    return false;
  }

  std::string key_;
  std::shared_ptr<arrow::Array> array_;
  /// Set if `array_` is the dictionary of this array.
  std::shared_ptr<arrow::DictionaryArray> indices_;
  Type type_;
  /// As sixteen bytes each, and in that form or as text.
  bool is_uuid_ = false;
  bool holds_uuids_ = false;
  std::vector<ColumnReader> children_;
};

}  // namespace

void parse_rows(const arrow::RecordBatch& batch, const Limits& limits, RecordSink& sink) {
  const ColumnReader reader(
      "", std::make_shared<arrow::StructArray>(arrow::struct_(batch.schema()->fields()),
                                               batch.num_rows(), batch.columns()));
  if (reader.depth() > limits.max_nesting) {
    throw Error(ErrorKind::kSource, "a column is " + nested_too_deeply(limits).reason,
                "Raise the pipeline's max_nesting.");
  }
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

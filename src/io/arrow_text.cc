#include "io/arrow_text.h"

#include <array>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type_traits.h>
#include <arrow/util/base64.h>
#include <fmt/format.h>

#include "base/text.h"
#include "base/time.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

using Id = arrow::Type;

template <typename T, typename Base>
const T& as(const Base& base) {
  return static_cast<const T&>(base);
}

std::int64_t ticks_per_second(arrow::TimeUnit::type unit) {
  constexpr std::array<std::int64_t, 4> kTicks = {1, 1000, 1'000'000, 1'000'000'000};
  return kTicks[unit];
}

/// Arrow writes small decimals with an exponent; this never does.
std::string decimal_text(const arrow::Decimal128Array& array, std::int64_t row) {
  std::string digits = arrow::Decimal128(array.GetValue(row)).ToIntegerString();
  const std::size_t scale = as<arrow::DecimalType>(*array.type()).scale();
  if (scale == 0) return digits;
  const std::size_t sign = digits.starts_with('-') ? 1 : 0;
  if (digits.size() - sign <= scale) digits.insert(sign, scale + 1 - (digits.size() - sign), '0');
  return digits.insert(digits.size() - scale, 1, '.');
}

std::string interval_text(arrow::MonthDayNanoIntervalType::MonthDayNanos interval) {
  return fmt::format("P{}M{}DT{}S", interval.months, interval.days,
                     static_cast<double>(interval.nanoseconds) / 1e9);
}

void append_json(std::string& out, const arrow::Array& array, std::int64_t row);

template <typename ListArray>
void append_list(std::string& out, const ListArray& list, std::int64_t row) {
  out += '[';
  for (std::int64_t index = 0; index < list.value_length(row); ++index) {
    if (index > 0) out += ',';
    append_json(out, *list.values(), list.value_offset(row) + index);
  }
  out += ']';
}

void append_map(std::string& out, const arrow::MapArray& map, std::int64_t row) {
  out += '{';
  for (std::int64_t index = map.value_offset(row); index < map.value_offset(row + 1); ++index) {
    if (index > map.value_offset(row)) out += ',';
    append_json_string(out, value_text(*map.keys(), index));
    out += ':';
    append_json(out, *map.items(), index);
  }
  out += '}';
}

void append_object(std::string& out, const arrow::FieldVector& fields,
                   const arrow::ArrayVector& columns, std::int64_t row) {
  out += '{';
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (index > 0) out += ',';
    append_json_string(out, fields[index]->name());
    out += ':';
    append_json(out, *columns[index], row);
  }
  out += '}';
}

void append_json(std::string& out, const arrow::Array& array, std::int64_t row) {
  const Id::type id = array.type_id();
  if (array.IsNull(row)) {
    out += "null";
  } else if (id == Id::STRUCT) {
    append_object(out, array.type()->fields(), as<arrow::StructArray>(array).fields(), row);
  } else if (id == Id::MAP) {
    append_map(out, as<arrow::MapArray>(array), row);
  } else if (id == Id::LIST) {
    append_list(out, as<arrow::ListArray>(array), row);
  } else if (id == Id::FIXED_SIZE_LIST) {
    append_list(out, as<arrow::FixedSizeListArray>(array), row);
  } else if (id == Id::SPARSE_UNION) {
    const auto& choice = as<arrow::SparseUnionArray>(array);
    append_json(out, *choice.field(choice.child_id(row)), row);
  } else if (id == Id::BOOL || arrow::is_numeric(id) || arrow::is_decimal(id)) {
    out += value_text(array, row);
  } else {
    append_json_string(out, value_text(array, row));
  }
}

}  // namespace

std::string value_text(const arrow::Array& array, std::int64_t row) {
  switch (array.type_id()) {
    case Id::STRING: return as<arrow::StringArray>(array).GetString(row);
    case Id::BINARY: return arrow::util::base64_encode(as<arrow::BinaryArray>(array).GetView(row));
    case Id::BOOL: return as<arrow::BooleanArray>(array).Value(row) ? "true" : "false";
    case Id::INT64: return fmt::to_string(as<arrow::Int64Array>(array).Value(row));
    case Id::FLOAT: return format_real(as<arrow::FloatArray>(array).Value(row));
    case Id::DOUBLE: return format_real(as<arrow::DoubleArray>(array).Value(row));
    case Id::DECIMAL128: return decimal_text(as<arrow::Decimal128Array>(array), row);
    case Id::DATE32: return format_date(as<arrow::Date32Array>(array).Value(row));
    case Id::TIME64:
      return format_time(as<arrow::Time64Array>(array).Value(row),
                         ticks_per_second(as<arrow::TimeType>(*array.type()).unit()));
    case Id::TIMESTAMP: {
      const auto& type = as<arrow::TimestampType>(*array.type());
      return format_timestamp(as<arrow::TimestampArray>(array).Value(row),
                              ticks_per_second(type.unit())) +
             (type.timezone().empty() ? "" : "Z");
    }
    case Id::INTERVAL_MONTH_DAY_NANO:
      return interval_text(as<arrow::MonthDayNanoIntervalArray>(array).Value(row));
    case Id::DICTIONARY: {
      const auto& coded = as<arrow::DictionaryArray>(array);
      return value_text(*coded.dictionary(), coded.GetValueIndex(row));
    }
    case Id::STRUCT:
    case Id::MAP:
    case Id::LIST:
    case Id::FIXED_SIZE_LIST:
    case Id::SPARSE_UNION: {
      std::string json;
      append_json(json, array, row);
      return json;
    }
    default: return check(array.GetScalar(row), "format a value")->ToString();
  }
}

void append_json_lines(std::string& out, const arrow::RecordBatch& batch) {
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    append_object(out, batch.schema()->fields(), batch.columns(), row);
    out += '\n';
  }
}

}  // namespace skippr

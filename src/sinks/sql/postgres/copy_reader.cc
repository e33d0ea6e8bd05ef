#include "sinks/sql/postgres/copy_reader.h"

#include <algorithm>
#include <limits>

#include <arrow/array.h>

#include "base/time.h"
#include "net/postgres/wire_reader.h"
#include "schema/arrow_schema.h"
#include "sinks/sql/postgres/copy_format.h"
#include "sinks/sql/stored_values.h"

namespace skippr::postgres {
namespace {

/// The infinities become those of DuckDB.
template <typename Integer>
Integer take_time(WireReader in, Integer epoch) {
  constexpr Integer kInfinity = std::numeric_limits<Integer>::max();
  const auto value = in.number<Integer>();
  if (value < -kInfinity) return -kInfinity;
  return std::min<Integer>(value, kInfinity - epoch) + epoch;
}

/// The column's type has kept the value within `type`, unless it is NaN.
__int128 take_numeric(WireReader in, Type type) {
  const auto digits = in.number<std::int16_t>();
  const auto weight = in.number<std::int16_t>();
  const auto sign = in.number<std::uint16_t>();
  in.number<std::int16_t>();
  if (sign != 0 && sign != kNegativeNumeric) return warehouse::greatest_decimal(type);
  __int128 value = 0;
  // How many more decimal places the value needs. Each digit has four.
  int places = 4 * (weight + 1) + type.scale;
  for (int index = 0; places > 0; ++index, places -= 4) {
    int digit = index < digits ? in.number<std::int16_t>() : 0;
    int base = 10'000;
    for (int spare = 4 - places; spare > 0; --spare, base /= 10) digit /= 10;
    value = value * base + digit;
  }
  return sign == 0 ? value : -value;
}

void append(ColumnBuffer& buffer, std::string_view bytes, Type type) {
  WireReader in(bytes);
  switch (type.kind) {
    case Kind::kBoolean: return buffer.append(in.number<std::uint8_t>());
    case Kind::kInt:
    case Kind::kFloat: return buffer.append(in.number<std::int32_t>());
    case Kind::kLong:
    case Kind::kDouble:
    case Kind::kTime: return buffer.append(in.number<std::int64_t>());
    case Kind::kDate: return buffer.append(take_time(in, kEpochDays));
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return buffer.append(take_time(in, kEpochDays * kMicrosPerDay));
    case Kind::kDecimal: return buffer.append(take_numeric(in, type));
    default: return buffer.append_bytes(bytes);
  }
}

}  // namespace

CopyReader::CopyReader(std::span<const warehouse::Unload::Value> values) : values_(values) {
  for (const auto& value : values) buffers_.emplace_back(value.type.kind);
}

void CopyReader::add(std::string_view message) {
  bytes_ += message.size();
  WireReader in(message);
  if (!std::exchange(has_read_header_, true)) in.bytes(kBinaryHeader.size());
  const bool has_row = in.left() > 0 && in.number<std::int16_t>() >= 0;
  if (!has_row) return;
  ++rows_;
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (const auto field = in.field()) {
      append(buffers_[index], *field, values_[index].type);
    } else {
      buffers_[index].pad_to(rows_);
    }
  }
}

arrow::ArrayVector CopyReader::finish() {
  arrow::ArrayVector columns;
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    columns.push_back(arrow::MakeArray(buffers_[index].finish(arrow_type(values_[index].type))));
  }
  rows_ = 0;
  bytes_ = 0;
  return columns;
}

}  // namespace skippr::postgres

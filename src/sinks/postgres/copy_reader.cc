#include "sinks/postgres/copy_reader.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include <arrow/array.h>

#include "base/time.h"
#include "connector/warehouse/stored_values.h"
#include "schema/arrow_schema.h"
#include "sinks/postgres/copy_format.h"

namespace skippr::postgres {
namespace {

std::string_view take_bytes(std::string_view& bytes, std::size_t size) {
  if (size > bytes.size()) {
    throw Error(ErrorKind::kConfig, "Postgres sent a row that is not in COPY's binary format",
                "Behind a proxy that lacks it, set `format: csv`.");
  }
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <typename Integer>
Integer take(std::string_view& bytes) {
  Integer value = 0;
  const std::string_view own = take_bytes(bytes, sizeof value);
  std::memcpy(&value, own.data(), own.size());
  return std::byteswap(value);
}

/// The infinities become those of DuckDB.
template <typename Integer>
Integer take_time(std::string_view bytes, Integer epoch) {
  constexpr Integer kInfinity = std::numeric_limits<Integer>::max();
  const auto value = take<Integer>(bytes);
  if (value < -kInfinity) return -kInfinity;
  return std::min<Integer>(value, kInfinity - epoch) + epoch;
}

/// The column's type has kept the value within `type`, unless it is NaN.
__int128 take_numeric(std::string_view bytes, Type type) {
  const auto digits = take<std::int16_t>(bytes);
  const auto weight = take<std::int16_t>(bytes);
  const auto sign = take<std::uint16_t>(bytes);
  take<std::int16_t>(bytes);
  if (sign != 0 && sign != kNegativeNumeric) return warehouse::greatest_decimal(type);
  __int128 value = 0;
  // How many more decimal places the value needs. Each digit has four.
  int places = 4 * (weight + 1) + type.scale;
  for (int index = 0; places > 0; ++index, places -= 4) {
    int digit = index < digits ? take<std::int16_t>(bytes) : 0;
    int base = 10'000;
    for (int spare = 4 - places; spare > 0; --spare, base /= 10) digit /= 10;
    value = value * base + digit;
  }
  return sign == 0 ? value : -value;
}

void append(ColumnBuffer& buffer, std::string_view bytes, Type type) {
  switch (type.kind) {
    case Kind::kBoolean: return buffer.append(take<std::uint8_t>(bytes));
    case Kind::kInt:
    case Kind::kFloat: return buffer.append(take<std::int32_t>(bytes));
    case Kind::kLong:
    case Kind::kDouble:
    case Kind::kTime: return buffer.append(take<std::int64_t>(bytes));
    case Kind::kDate: return buffer.append(take_time(bytes, kEpochDays));
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return buffer.append(take_time(bytes, kEpochDays * kMicrosPerDay));
    case Kind::kDecimal: return buffer.append(take_numeric(bytes, type));
    default: return buffer.append_bytes(bytes);
  }
}

}  // namespace

CopyReader::CopyReader(std::span<const warehouse::Unload::Value> values) : values_(values) {
  for (const auto& value : values) buffers_.emplace_back(value.type.kind);
}

void CopyReader::add(std::string_view message) {
  bytes_ += message.size();
  if (!std::exchange(has_read_header_, true)) take_bytes(message, kBinaryHeader.size());
  if (message.empty() || message == kBinaryTrailer) return;
  take<std::int16_t>(message);
  ++rows_;
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (const auto size = take<std::int32_t>(message); size < 0) {
      buffers_[index].pad_to(rows_);
    } else {
      append(buffers_[index], take_bytes(message, size), values_[index].type);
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

#include "decode/formats/orc/batch_builder.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <orc/Exceptions.hh>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "decode/formats/orc/calendar.h"
#include "decode/values/numbers.h"

namespace skippr {
namespace {

/// The library keeps decimals of more digits in 128 bits.
constexpr int kMaxShortPrecision = 18;

template <typename Vector>
const Vector& vector_of(const orc::ColumnVectorBatch& batch) {
  return static_cast<const Vector&>(batch);
}

bool is_null_at(const orc::ColumnVectorBatch& batch, std::uint64_t row) {
  return batch.hasNulls && batch.notNull[row] == 0;
}

[[noreturn]] void throw_unfit(const TypedColumn& column, std::string_view fault) {
  throw Error(ErrorKind::kSource, fmt::format("the column '{}' {}", printable(column.name), fault),
              "Write the file again without that, or leave it out with `exclude`.");
}

Type decimal_from_orc(const orc::Type& type) {
  // Hive 0.11 stated no precision. The library gives such values this scale.
  if (type.getPrecision() == 0) return Type::decimal(kMaxDecimalPrecision, 6);
  if (type.getPrecision() > kMaxDecimalPrecision || type.getScale() > type.getPrecision()) {
    throw orc::ParseError("there is no such type as " + type.toString());
  }
  return Type::decimal(type.getPrecision(), type.getScale());
}

Type type_from_orc(const orc::Type& type) {
  switch (type.getKind()) {
    case orc::BOOLEAN: return {Kind::kBoolean};
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT: return {Kind::kInt};
    case orc::LONG: return {Kind::kLong};
    case orc::FLOAT: return {Kind::kFloat};
    case orc::DOUBLE: return {Kind::kDouble};
    case orc::DECIMAL: return decimal_from_orc(type);
    case orc::DATE: return {Kind::kDate};
    case orc::TIMESTAMP: return {Kind::kTimestamp};
    case orc::TIMESTAMP_INSTANT: return {Kind::kTimestampTz};
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR: return {Kind::kString};
    case orc::BINARY:
    case orc::GEOMETRY:
    case orc::GEOGRAPHY: return {Kind::kBinary};
    case orc::STRUCT:
    case orc::UNION: return {Kind::kStruct};
    case orc::LIST: return {Kind::kList};
    case orc::MAP: return {Kind::kMap};
  }
  throw orc::ParseError("a column has an unknown type");
}

/// `depth` counts the containers around the column.
TypedColumn plan_column(std::string name, const orc::Type& type, int depth, const Limits& limits) {
  require_depth(depth, limits);
  TypedColumn column(std::move(name), type_from_orc(type));
  for (std::uint64_t index = 0; index < type.getSubtypeCount(); ++index) {
    const orc::Type& child = *type.getSubtype(index);
    std::string key = column.name;
    if (type.getKind() == orc::STRUCT) key = type.getFieldName(index);
    if (type.getKind() == orc::UNION) key = kind_name(type_from_orc(child).kind);
    column.children.push_back(plan_column(std::move(key), child, depth + 1, limits));
  }
  return column;
}

/// A transactional table of Hive's is a log, in which deleted rows remain.
void refuse_hive_events(const TypedColumn& root) {
  constexpr auto kEventColumns = std::to_array<std::string_view>(
      {"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"});
  if (!std::ranges::equal(root.children, kEventColumns, {}, &TypedColumn::name)) return;
  throw Error(
      ErrorKind::kSource,
      "the file is a part of a transactional Hive table, and has its changes, not its rows",
      "Export the table, as with INSERT OVERWRITE DIRECTORY, or leave it out with `exclude`.");
}

Int128 unscaled_at(const orc::ColumnVectorBatch& batch, std::uint64_t row, Type type) {
  if (type.precision <= kMaxShortPrecision)
    return vector_of<orc::Decimal64VectorBatch>(batch).values[row];
  const orc::Int128& value = vector_of<orc::Decimal128VectorBatch>(batch).values[row];
  return (Int128{value.getHighBits()} << 64) | value.getLowBits();
}

}  // namespace

OrcBatchBuilder::OrcBatchBuilder(const orc::Reader& file, const Limits& limits)
    : type_(file.getType()), is_hybrid_(has_hybrid_calendar(file)), scale_(limits) {
  if (type_.getKind() == orc::STRUCT) {
    root_ = plan_column("", type_, 0, limits);
    refuse_hive_events(root_);
  } else {
    root_.children.push_back(plan_column(std::string(kSoleColumn), type_, 1, limits));
  }
}

std::int64_t OrcBatchBuilder::shift_of(std::int64_t days) const {
  return is_hybrid_ ? days_to_gregorian(days) : 0;
}

void OrcBatchBuilder::append(const orc::ColumnVectorBatch& batch, std::uint64_t row) {
  scale_.begin_row();
  if (type_.getKind() == orc::STRUCT) return copy(type_, batch, row, root_);
  copy(type_, batch, row, root_.children[0]);
  root_.buffer.append_present();
}

Rows OrcBatchBuilder::finish() {
  scale_.begin_batch();
  return root_.finish();
}

void OrcBatchBuilder::copy(const orc::Type& type, const orc::ColumnVectorBatch& from,
                           std::uint64_t row, TypedColumn& column) {
  if (row >= from.capacity) throw orc::ParseError("an offset is out of range");
  if (is_null_at(from, row)) return column.append_null(scale_);
  ColumnBuffer& buffer = column.buffer;
  const auto integer = [&] { return vector_of<orc::LongVectorBatch>(from).data[row]; };
  const auto real = [&] { return vector_of<orc::DoubleVectorBatch>(from).data[row]; };
  switch (column.type.kind) {
    case Kind::kBoolean: buffer.append(static_cast<std::uint8_t>(integer())); break;
    case Kind::kInt: buffer.append(static_cast<std::int32_t>(integer())); break;
    case Kind::kDate: {
      const auto days = static_cast<std::int32_t>(integer());
      buffer.append(static_cast<std::int32_t>(days + shift_of(days)));
      break;
    }
    case Kind::kLong: buffer.append(integer()); break;
    case Kind::kFloat: buffer.append(static_cast<float>(real())); break;
    case Kind::kDouble: buffer.append(real()); break;
    case Kind::kDecimal: buffer.append(unscaled_at(from, row, column.type)); break;
    case Kind::kTimestamp:
    case Kind::kTimestampTz: copy_timestamp(from, row, column); break;
    case Kind::kStruct: copy_members(type, from, row, column); break;
    case Kind::kList:
    case Kind::kMap: copy_elements(type, from, row, column); break;
    default: {
      const auto& texts = vector_of<orc::StringVectorBatch>(from);
      if (texts.length[row] < 0) throw orc::ParseError("a string has a negative length");
      column.append_bytes(std::string_view(texts.data[row], texts.length[row]), scale_);
    }
  }
}

void OrcBatchBuilder::copy_members(const orc::Type& type, const orc::ColumnVectorBatch& from,
                                   std::uint64_t row, TypedColumn& column) {
  scale_.add_values(std::ssize(column.children));
  const bool is_union = type.getKind() == orc::UNION;
  for (std::size_t index = 0; index < column.children.size(); ++index) {
    TypedColumn& member = column.children[index];
    if (!is_union) {
      copy(*type.getSubtype(index), *vector_of<orc::StructVectorBatch>(from).fields[index], row,
           member);
    } else if (const auto& choice = vector_of<orc::UnionVectorBatch>(from);
               choice.tags[row] == index) {
      copy(*type.getSubtype(index), *choice.children[index], choice.offsets[row], member);
    } else {
      member.append_null(scale_);
    }
  }
  column.buffer.append_present();
}

void OrcBatchBuilder::copy_elements(const orc::Type& type, const orc::ColumnVectorBatch& from,
                                    std::uint64_t row, TypedColumn& column) {
  if (column.type.kind == Kind::kList) {
    const auto& list = vector_of<orc::ListVectorBatch>(from);
    for (std::int64_t at = list.offsets[row]; at < list.offsets[row + 1]; ++at) {
      scale_.add_values(1);
      copy(*type.getSubtype(0), *list.elements, at, column.children[0]);
    }
  } else {
    const auto& map = vector_of<orc::MapVectorBatch>(from);
    for (std::int64_t at = map.offsets[row]; at < map.offsets[row + 1]; ++at) {
      scale_.add_values(2);
      copy(*type.getSubtype(0), *map.keys, at, column.children[0]);
      if (is_null_at(*map.keys, at)) throw_unfit(column, "has null for a key of a map");
      copy(*type.getSubtype(1), *map.elements, at, column.children[1]);
    }
  }
  column.end_elements();
}

void OrcBatchBuilder::copy_timestamp(const orc::ColumnVectorBatch& from, std::uint64_t row,
                                     TypedColumn& column) {
  const auto& times = vector_of<orc::TimestampVectorBatch>(from);
  const std::int64_t nanos = times.nanoseconds[row];
  constexpr std::int64_t kSecondsPerDay = kMicrosPerDay / kMicrosPerSecond;
  // The shift is always towards 1970 at the ends of the range.
  const std::int64_t seconds =
      times.data[row] + (kSecondsPerDay * shift_of(floor_divide(times.data[row], kSecondsPerDay)));
  std::int64_t micros = 0;
  if (__builtin_mul_overflow(seconds, kMicrosPerSecond, &micros) ||
      __builtin_add_overflow(micros, floor_divide(nanos, 1000), &micros)) {
    throw_unfit(column, "has a timestamp that is too far from 1970");
  }
  cut_times_ += nanos % 1000 != 0 ? 1 : 0;
  column.buffer.append(micros);
}

}  // namespace skippr

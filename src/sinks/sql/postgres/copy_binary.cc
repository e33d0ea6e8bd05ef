#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <limits>
#include <ranges>
#include <vector>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "base/time.h"
#include "net/postgres/wire_reader.h"
#include "sinks/sql/postgres/copy_format.h"

namespace skippr::postgres {
namespace {

template <typename Integer>
void put(char*& cursor, Integer value) {
  value = std::byteswap(value);
  std::memcpy(cursor, &value, sizeof value);
  cursor += sizeof value;
}

/// The lowest value means -infinity, so one that would reach it stops just short, out of range.
template <typename Integer>
Integer since(Integer epoch, Integer value) {
  return std::max<Integer>(value, std::numeric_limits<Integer>::min() + epoch + 1) - epoch;
}

/// A `numeric`: a header of four words, then digits in base 10,000 that line up with the point.
struct Numeric {
  static constexpr int kDigits = 11;
  static constexpr std::size_t kBytes = 2 * (4 + kDigits);

  Numeric(const std::uint8_t* decimal, int decimal_scale) : scale(decimal_scale) {
    __int128 value = 0;
    std::memcpy(&value, decimal, sizeof value);
    is_negative = value < 0;
    if (is_negative) value = -value;
    constexpr std::array kPowers = {10'000, 10, 100, 1000};
    int divisor = kPowers[scale % 4];
    for (int index = kDigits - 1; value != 0; --index, divisor = 10'000) {
      digits[index] = static_cast<std::int16_t>(value % divisor * (10'000 / divisor));
      value /= divisor;
    }
  }

  /// The server strips the leading zeros.
  void write(char*& cursor) const {
    put<std::int16_t>(cursor, kDigits);
    put<std::int16_t>(cursor, kDigits - 1 - (scale + 3) / 4);
    put<std::uint16_t>(cursor, is_negative ? kNegativeNumeric : 0);
    put<std::int16_t>(cursor, scale);
    for (const std::int16_t digit : digits) put(cursor, digit);
  }

  int scale;
  bool is_negative = false;
  std::array<std::int16_t, kDigits> digits{};
};

constexpr std::size_t kUuidBytes = 16;

/// `text` has been screened.
void put_uuid(char*& cursor, std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at += 2) {
    if (text[at] == '-') ++at;
    std::uint8_t byte = 0;
    std::from_chars(&text[at], &text[at] + 2, byte, 16);
    put(cursor, byte);
  }
}

/// An array names the type of its elements. See `pg_type`.
std::int32_t oid_of(const Field& element) {
  switch (element.type.kind) {
    case Kind::kBoolean: return 16;
    case Kind::kInt: return 23;
    case Kind::kLong: return 20;
    case Kind::kFloat: return 700;
    case Kind::kDouble: return 701;
    case Kind::kDecimal: return 1700;
    case Kind::kDate: return 1082;
    case Kind::kTime: return 1083;
    case Kind::kTimestamp: return 1114;
    case Kind::kTimestampTz: return 1184;
    case Kind::kString: return element.is_uuid ? 2950 : 25;
    case Kind::kBinary: return 17;
    default: return 3802;
  }
}

/// Calls `use(size, write)` with functions that give the size of a row's value, and write it.
template <typename Use>
void with_single_codec(const arrow::Array& array, const Field& field, bool is_native, Use use) {
  const Type type = field.type;
  const auto fixed = [&](auto value) {
    use([](std::int64_t) { return sizeof(decltype(value(0))); },
        [value](char*& cursor, std::int64_t row) { put(cursor, value(row)); });
  };
  const auto int32 = [&] { return array.data()->GetValues<std::int32_t>(1); };
  const auto int64 = [&] { return array.data()->GetValues<std::int64_t>(1); };
  switch (type.kind) {
    case Kind::kBoolean:
      return fixed([&](auto row) -> std::int8_t {
        return static_cast<const arrow::BooleanArray&>(array).Value(row) ? 1 : 0;
      });
    case Kind::kInt:
    case Kind::kFloat: return fixed([values = int32()](auto row) { return values[row]; });
    case Kind::kLong:
    case Kind::kDouble:
    case Kind::kTime: return fixed([values = int64()](auto row) { return values[row]; });
    case Kind::kDate:
      return fixed([values = int32()](auto row) { return since(kEpochDays, values[row]); });
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return fixed(
          [values = int64()](auto row) { return since(kEpochDays * kMicrosPerDay, values[row]); });
    case Kind::kDecimal:
      return use([](std::int64_t) { return Numeric::kBytes; },
                 [&](char*& cursor, std::int64_t row) {
                   const auto& decimals = static_cast<const arrow::Decimal128Array&>(array);
                   Numeric(decimals.GetValue(row), type.scale).write(cursor);
                 });
    default: break;
  }
  const auto& texts = static_cast<const arrow::BinaryArray&>(array);
  if (is_native && type.kind == Kind::kString && field.is_uuid) {
    return use([](std::int64_t) { return kUuidBytes; },
               [&](char*& cursor, std::int64_t row) { put_uuid(cursor, texts.GetView(row)); });
  }
  // A `jsonb` is a version number, 1, and then text.
  const bool is_json = type.kind == Kind::kJson || is_nested(type.kind);
  use([&](std::int64_t row) { return texts.value_length(row) + (is_json ? 1 : 0); },
      [&](char*& cursor, std::int64_t row) {
        if (is_json) *cursor++ = 1;
        const std::string_view text = texts.GetView(row);
        cursor = std::copy_n(text.data(), text.size(), cursor);
      });
}

/// The same for a column, which may be one of arrays. Those have a header of five words, and then
/// each element as a row has its fields.
template <typename Use>
void with_codec(const arrow::Array& array, const warehouse::Column& column, Use use) {
  if (array.type_id() != arrow::Type::LIST) {
    return with_single_codec(array, *column.field, column.is_native, use);
  }
  const auto& lists = static_cast<const arrow::ListArray&>(array);
  const arrow::Array& elements = *lists.values();
  const Field& element = column.field->children.front();
  const auto indexes = [&](std::int64_t row) {
    return std::views::iota(lists.value_offset(row), lists.value_offset(row + 1));
  };
  with_single_codec(elements, element, /*is_native=*/true, [&](auto size, auto write) {
    use(
        [&](std::int64_t row) {
          std::size_t bytes = 4 * (5 + lists.value_length(row));
          for (const auto index : indexes(row)) bytes += elements.IsNull(index) ? 0 : size(index);
          return bytes;
        },
        [&](char*& cursor, std::int64_t row) {
          // One dimension, no flags, the type, the length and the first subscript.
          for (const int word : {1, 0, oid_of(element), lists.value_length(row), 1})
            put(cursor, word);
          for (const auto index : indexes(row)) {
            put(cursor, elements.IsNull(index) ? -1 : static_cast<int>(size(index)));
            if (elements.IsValid(index)) write(cursor, index);
          }
        });
  });
}

}  // namespace

// Column by column: once to learn where each row starts, and once to fill them.
void append_binary(std::string& out, const arrow::RecordBatch& rows,
                   std::span<const warehouse::Column> columns) {
  const std::int64_t count = rows.num_rows();
  const auto for_each_value = [&](auto take) {
    for (int index = 0; index < rows.num_columns(); ++index) {
      const arrow::Array& array = *rows.column(index);
      const bool has_nulls = array.null_count() > 0;
      with_codec(array, columns[index], [&](auto size, auto write) {
        for (std::int64_t row = 0; row < count; ++row) {
          take(row, has_nulls && array.IsNull(row) ? -1 : static_cast<int>(size(row)), write);
        }
      });
    }
  };
  std::vector<std::size_t> sizes(count, 2 + 4 * columns.size());
  for_each_value([&](std::int64_t row, int size, auto&) { sizes[row] += std::max(size, 0); });

  const std::size_t start = out.size();
  out.resize(std::ranges::fold_left(sizes, start, std::plus()));
  std::vector<char*> cursors(count);
  char* next = out.data() + start;
  for (std::int64_t row = 0; row < count; next += sizes[row++]) {
    cursors[row] = next;
    put(cursors[row], static_cast<std::int16_t>(columns.size()));
  }
  for_each_value([&](std::int64_t row, int size, auto& write) {
    char* cursor = cursors[row];
    put<std::int32_t>(cursor, size);
    if (size >= 0) write(cursor, row);
    cursors[row] = cursor;
  });
}

}  // namespace skippr::postgres

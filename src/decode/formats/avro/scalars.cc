#include "decode/formats/avro/scalars.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>
#include <vector>

#include "avro/damage.h"
#include "decode/formats/typed_values.h"
#include "decode/formats/uuid_text.h"

namespace skippr {
namespace {

/// It takes quadratic time to spell a number. This is what Postgres can declare.
constexpr int kMaxDecimalDigits = 1000;
constexpr std::size_t kMaxDecimalBytes = 416;

bool is_negative(std::string_view twos_complement) {
  return !twos_complement.empty() && static_cast<std::int8_t>(twos_complement.front()) < 0;
}

/// Without the leading bytes that only repeat the sign.
std::string_view significant_bytes(std::string_view bytes, std::size_t most) {
  while (bytes.size() > 1 && bytes.front() == (is_negative(bytes.substr(1)) ? '\xff' : '\0')) {
    bytes.remove_prefix(1);
  }
  if (bytes.size() > most) avro::throw_damaged("an Avro decimal has too many digits");
  return bytes;
}

std::string format_big_decimal(std::string_view bytes, int scale) {
  if (scale > kMaxDecimalDigits || scale < -kMaxDecimalDigits) {
    avro::throw_damaged("an Avro decimal has too many digits");
  }
  bytes = significant_bytes(bytes, kMaxDecimalBytes);
  const bool negative = is_negative(bytes);
  std::vector<std::uint8_t> digits;  // The lowest first.
  const auto multiply_and_add = [&](unsigned factor, unsigned carry) {
    for (std::uint8_t& digit : digits) {
      carry += digit * factor;
      digit = carry % 10;
      carry /= 10;
    }
    for (; carry > 0; carry /= 10) digits.push_back(carry % 10);
  };
  for (const char byte : bytes)
    multiply_and_add(256, static_cast<std::uint8_t>(negative ? ~byte : byte));
  if (negative) multiply_and_add(1, 1);
  if (scale < 0 && !digits.empty()) digits.insert(digits.begin(), -scale, 0);
  digits.resize(std::max<std::size_t>(digits.size(), std::max(scale, 0) + 1));

  std::string text = negative ? "-" : "";
  for (const std::uint8_t digit : std::views::reverse(digits))
    text += static_cast<char>('0' + digit);
  if (scale > 0) text.insert(text.size() - scale, ".");
  return text;
}

Kind kind_from_avro(const avro::Type& type) {
  switch (type.kind) {
    case avro::Kind::kNull:
    case avro::Kind::kUnion: return Kind::kUntyped;
    case avro::Kind::kBoolean: return Kind::kBoolean;
    case avro::Kind::kInt: return Kind::kInt;
    case avro::Kind::kLong: return Kind::kLong;
    case avro::Kind::kFloat: return Kind::kFloat;
    case avro::Kind::kDouble: return Kind::kDouble;
    case avro::Kind::kBytes:
    case avro::Kind::kFixed: return Kind::kBinary;
    case avro::Kind::kString:
    case avro::Kind::kEnum: return Kind::kString;
    case avro::Kind::kRecord:
      return type.is_recursive || type.members.empty() ? Kind::kJson : Kind::kStruct;
    case avro::Kind::kArray: return Kind::kList;
    case avro::Kind::kMap: return Kind::kMap;
  }
  std::unreachable();
}

}  // namespace

Type type_from_avro(const avro::Type& type) {
  switch (type.logical) {
    case avro::Logical::kNone: return {kind_from_avro(type)};
    case avro::Logical::kDecimal: return decimal_or_text(type.precision, type.scale);
    case avro::Logical::kBigDecimal:
    case avro::Logical::kUuid: return {Kind::kString};
    case avro::Logical::kDate: return {Kind::kDate};
    case avro::Logical::kTime: return {Kind::kTime};
    case avro::Logical::kTimestamp: return {Kind::kTimestampTz};
    case avro::Logical::kLocalTimestamp: return {Kind::kTimestamp};
    case avro::Logical::kDuration: return {Kind::kStruct};
  }
  std::unreachable();
}

arrow::TimeUnit::type unit_from_avro(const avro::Type& type) {
  switch (type.unit) {
    case avro::TimeUnit::kMillis: return arrow::TimeUnit::MILLI;
    case avro::TimeUnit::kMicros: return arrow::TimeUnit::MICRO;
    case avro::TimeUnit::kNanos: return arrow::TimeUnit::NANO;
  }
  std::unreachable();
}

std::int64_t read_time_of_day(avro::Reader& reader, const avro::Type& type) {
  return type.kind == avro::Kind::kInt ? std::int64_t{reader.read_int()} * 1000
                                       : reader.read_long();
}

std::array<std::uint32_t, 3> read_duration(avro::Reader& reader) {
  std::array<std::uint32_t, 3> parts{};
  std::memcpy(parts.data(), reader.read_fixed(sizeof parts).data(), sizeof parts);
  return parts;
}

Int128 read_unscaled(avro::Reader& reader, const avro::Type& type) {
  const std::string_view bytes = significant_bytes(reader.read_bytes(type), sizeof(Int128));
  Int128 value = is_negative(bytes) ? -1 : 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<std::uint8_t>(byte);
  return value;
}

std::string_view read_text(avro::Reader& reader, const avro::Type& type, std::string& scratch) {
  const std::string_view bytes = reader.read_bytes(type);
  if (type.logical == avro::Logical::kNone || type.kind == avro::Kind::kString) return bytes;
  if (type.logical == avro::Logical::kBigDecimal) {
    avro::Reader parts(bytes);
    const std::string_view unscaled = parts.read_bytes();
    return scratch = format_big_decimal(unscaled, parts.read_int());
  }
  scratch = type.logical == avro::Logical::kUuid ? uuid_text(bytes)
                                                 : format_big_decimal(bytes, type.scale);
  return scratch;
}

}  // namespace skippr

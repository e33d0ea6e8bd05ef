#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skippr {

enum class Kind : std::uint8_t {
  kUntyped,  ///< Nothing but null so far.
  kBoolean,
  kInt,  ///< 32 bits. Like float, time, binary and map, only a source that has types yields it.
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,    ///< Microseconds on a wall clock.
  kTimestampTz,  ///< Microseconds since the epoch.
  kString,
  kJson,  ///< Text that is a JSON value.
  kBinary,
  kStruct,
  kList,
  kMap,
};

inline constexpr int kMaxDecimalPrecision = 38;

/// A type without its children, which belong to the Field.
struct Type {
  Kind kind = Kind::kUntyped;
  std::uint8_t precision = 0;
  std::uint8_t scale = 0;

  static constexpr Type decimal(int precision, int scale) {
    return {Kind::kDecimal, static_cast<std::uint8_t>(precision), static_cast<std::uint8_t>(scale)};
  }

  bool operator==(const Type&) const = default;
};

/// The type of a whole number too large for a long.
inline constexpr Type kBigInteger = Type::decimal(kMaxDecimalPrecision, 0);

constexpr bool is_nested(Kind kind) { return kind >= Kind::kStruct; }
constexpr bool is_number(Kind kind) { return kind >= Kind::kInt && kind <= Kind::kDecimal; }
constexpr bool is_temporal(Kind kind) { return kind >= Kind::kDate && kind <= Kind::kTimestampTz; }

/// "long", "decimal"
std::string_view kind_name(Kind kind);

/// "long", "decimal(10,2)"
std::string to_string(Type type);

/// The inverse of to_string(), in any case and with any spacing.
std::optional<Type> parse_type(std::string_view text);

/// A scalar type as SQL spells it.
std::string sql_name(Type type);

}  // namespace skippr

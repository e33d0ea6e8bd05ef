#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace skippr::avro {

enum class Kind : std::uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
};

enum class Logical : std::uint8_t {
  kNone,  ///< Also for one that is unknown or invalid, as the specification asks.
  kDecimal,
  kBigDecimal,  ///< Each value has its own scale.
  kUuid,
  kDate,
  kTime,
  kTimestamp,
  kLocalTimestamp,
  kDuration,
};

enum class TimeUnit : std::uint8_t { kMillis, kMicros, kNanos };

inline constexpr std::int32_t kNoFieldId = -1;

/// How deep types and values may nest, so that they can be walked recursively.
inline constexpr int kMaxDepth = 1000;

struct Type;

/// A field of a record, or the unnamed item of an array, value of a map or branch of a union.
struct Member {
  const Type* type = nullptr;
  std::string name;
  /// Iceberg's.
  std::int32_t field_id = kNoFieldId;
};

struct Type {
  Kind kind = Kind::kNull;
  /// The full name of a record, an enum or a fixed. Otherwise as in "long" or "array".
  std::string name;
  std::vector<Member> members;
  std::vector<std::string> symbols;
  /// Of a fixed.
  std::int32_t size = 0;

  Logical logical = Logical::kNone;
  TimeUnit unit = TimeUnit::kMicros;
  std::int32_t precision = 0;
  std::int32_t scale = 0;

  /// A record that is named within its own definition. Every cycle of types has one.
  bool is_recursive = false;

  /// Of an array or a map.
  const Type& item() const { return *members.front().type; }
};

/// Owns a graph of types. A named type is there once however often it is used, so a walk over all
/// paths may be endless, or exponentially longer than the text.
class Schema {
 public:
  /// Throws kSource if `json` is no schema.
  explicit Schema(std::string_view json);

  const Type& root() const { return *root_; }

 private:
  std::vector<std::unique_ptr<Type>> types_;
  const Type* root_ = nullptr;
};

}  // namespace skippr::avro

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace skippr::iceberg::avro {

enum class Kind : std::uint8_t {
  kNull,
  kBoolean,
  kInteger,  ///< int, long and enum, which are encoded alike.
  kBytes,    ///< bytes and string.
  kFixed,    ///< fixed, float and double. Iceberg's metadata never computes with the last two.
  kRecord,
  kArray,  ///< array, and map, which is encoded as an array of key and value records.
  kUnion,
};

inline constexpr std::int32_t kNoFieldId = -1;

/// The field ids in the records that a map is read as.
inline constexpr std::int32_t kMapKeyId = 0;
inline constexpr std::int32_t kMapValueId = 1;

/// As much of an Avro schema as it takes to read and write its data.
struct Schema {
  Kind kind = Kind::kNull;
  std::int32_t field_id = kNoFieldId;  ///< Iceberg's id, if this is a field of a record.
  std::int32_t size = 0;               ///< Of a fixed.
  std::vector<Schema> children;        ///< A record's fields, an array's item, a union's branches.
};

/// Throws kCorruptState for a schema that is malformed, recursive or absurdly large.
Schema parse_schema(std::string_view json);

}  // namespace skippr::iceberg::avro

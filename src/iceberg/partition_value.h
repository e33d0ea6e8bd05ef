#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <arrow/type_fwd.h>

#include "iceberg/data_file.h"
#include "iceberg/schema.h"

namespace skippr::iceberg {

/// A row of a primitive column as the value of an identity partition.
PartitionValue to_partition_value(const arrow::Array& column, std::int64_t row);

/// The Avro schema of the values of the partition field `id`.
std::string avro_type(const Type& type, std::int32_t id);

/// `value` as avro_type() holds it. Its column may have been promoted to `type` since it was made.
PartitionValue to_stored(PartitionValue value, const Type& type);

/// A value that is not null in the spec's single-value binary form, or nothing for NaN.
std::optional<std::string> to_bound(const PartitionValue& value, const Type& type);

}  // namespace skippr::iceberg

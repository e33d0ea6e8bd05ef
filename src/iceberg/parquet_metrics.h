#pragma once

#include <cstdint>
#include <string>

#include "iceberg/data_file.h"
#include "iceberg/schema.h"

namespace parquet {
class FileMetaData;
}

namespace skippr::iceberg {

/// Describes a Parquet file for a table with `schema`, from its footer alone. Columns that the
/// schema lacks, and those under lists or maps, get no metrics.
///
/// Throws kCorruptState if a column has no field id, or cannot be read as the field with its id.
DataFile describe_parquet_file(std::string uri, std::int64_t size_bytes,
                               const parquet::FileMetaData& footer, const Schema& schema);

}  // namespace skippr::iceberg

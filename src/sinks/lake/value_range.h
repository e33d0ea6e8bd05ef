#pragma once

#include <optional>

#include "connector/landed_files.h"
#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

namespace skippr {

/// Nothing for uuid and fixed, which the WAL lacks.
std::optional<Type> from_iceberg(const iceberg::Type& type);

/// What a file's metrics, and its partition under `spec`, say of the column `id` of `schema`.
ValueRange value_range(const iceberg::DataFile& file, const iceberg::Layout& spec,
                       const iceberg::Schema& schema, int id);

}  // namespace skippr

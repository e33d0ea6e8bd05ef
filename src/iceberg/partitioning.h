#pragma once

#include <span>
#include <string>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

namespace skippr::iceberg {

inline constexpr const char* kIdentity = "identity";

/// A field of a partition spec, with the type of its values.
struct PartitionColumn {
  std::int32_t id = 0;
  std::string name;
  Type type;
};

/// Throws kConfig unless files can be written under `spec`: it must have only identity, year,
/// month, day and hour, on columns of `schema`.
std::vector<PartitionColumn> partition_columns(const Layout& spec, const Schema& schema);

/// The name for a new partition field: its column's path, and any transform but identity.
std::string partition_name(const TransformedField& field, const Schema& schema);

/// Makes the spec with these sources and transforms the default, and adds it if it is new. A field
/// that any earlier spec had keeps its id and its name.
void set_default_spec(TableMetadata& metadata, std::vector<TransformedField> fields);

/// Likewise for the sort order: ascending and nulls first by each of these columns.
void set_default_sort_order(TableMetadata& metadata, std::span<const std::int32_t> source_ids);

/// The range of each column over a manifest's entries.
std::vector<PartitionSummary> summarize_partitions(std::span<const ManifestEntry> entries,
                                                   std::span<const PartitionColumn> columns);

}  // namespace skippr::iceberg

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace skippr::iceberg {

/// A data file as a manifest describes it. Metrics are keyed by field id; an absent one is unknown.
struct DataFile {
  std::string path;  ///< A full URI.
  std::int64_t record_count = 0;
  std::int64_t size_bytes = 0;
  std::string format = "PARQUET";  ///< In capitals. Other engines also write "ORC" and "AVRO".

  std::map<std::int32_t, std::int64_t> column_sizes;
  std::map<std::int32_t, std::int64_t> value_counts;  ///< Nulls and NaNs included.
  std::map<std::int32_t, std::int64_t> null_counts;
  std::map<std::int32_t, std::int64_t> nan_counts;
  std::map<std::int32_t, std::string> lower_bounds;  ///< In the spec's single-value binary form.
  std::map<std::int32_t, std::string> upper_bounds;

  std::vector<std::int64_t> split_offsets;
  std::optional<std::int32_t> sort_order_id;
  std::optional<std::string> key_metadata;

  bool operator==(const DataFile&) const = default;
};

}  // namespace skippr::iceberg

#pragma once

#include <vector>

#include "iceberg/scan.h"
#include "rows/merge/key_filter.h"

namespace parquet {
class FileMetaData;
}

namespace skippr {

/// Uses a table's statistics to spare files, and parts of files, a search for a batch's keys.
class KeyPruner {
 public:
  /// The key is by the ids of `schema`, which is what the table's is about to become. The arguments
  /// must outlive the pruner.
  KeyPruner(const KeyedSegments& batch, const iceberg::Schema& schema, const Workspace& workspace);

  /// By the file's partition, under `spec`, and by its bounds.
  bool may_match(const iceberg::DataFile& file, const iceberg::Layout& spec) const;

  std::vector<int> matching_row_groups(const parquet::FileMetaData& footer,
                                       const std::string& uri) const;

 private:
  const KeyColumns& columns_;
  KeyFilter filter_;
  /// The parts of the key, out of their structs.
  iceberg::Schema parts_;
};

}  // namespace skippr

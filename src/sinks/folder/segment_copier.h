#pragma once

#include <memory>
#include <set>
#include <string>

#include "rows/sort/task_window.h"
#include "rows/sort/workspace.h"
#include "sinks/folder/hive_folders.h"
#include "sinks/folder/naming_plan.h"
#include "store/object_store.h"
#include "wal/wal_folder.h"

namespace skippr {

class ParquetReader;

struct CopyTarget {
  /// The table's folder.
  std::string location;
  NamingPlan plan;
  /// The files get these columns, by field id.
  Schema schema;
  /// They get their staged_name().
  bool is_staged = false;
};

/// Turns each segment of one table into a file in each of its partitions.
class SegmentCopier {
 public:
  /// The references must outlive the copier.
  SegmentCopier(const WalFolder& folder, const CopyTarget& target, ObjectStore& store,
                Workspace workspace, WindowSize uploads);

  /// Copies it as it is, if it will do as that.
  bool try_to_copy(const Segment& segment);

  /// For any other segment.
  void encode(const Segment& segment);

  /// Makes every file durable, and returns the partitions that they are in.
  std::set<HivePartition> finish() &&;

 private:
  void encode_whole(const Segment& segment, ParquetReader& reader);
  void encode_sorted(const Segment& segment, ParquetReader& reader);

  /// Also notes the partition.
  std::string uri_in(const HivePartition& partition, const std::string& stem);

  const WalFolder& folder_;
  const std::string& location_;
  const NamingPlan& plan_;
  bool is_staged_;
  ObjectStore& store_;
  Workspace workspace_;
  std::shared_ptr<arrow::Schema> columns_;
  std::set<HivePartition> partitions_;
  TaskWindow uploads_;
};

}  // namespace skippr

#pragma once

#include <cstddef>

#include <nlohmann/json.hpp>

#include "net/aws/json_client.h"
#include "rows/sort/task_window.h"

namespace skippr {

/// One of Glue's calls that take many partitions.
struct BatchOperation {
  const char* name;
  /// The members that hold a request's entries, an entry's values, and those of a failed one.
  const char* entries;
  const char* entry_values;
  const char* failed_values;
  /// The failure that leaves nothing to do.
  const char* harmless;
};

inline constexpr BatchOperation kCreatePartitions{"BatchCreatePartition", "PartitionInputList",
                                                  "Values", "PartitionValues",
                                                  "AlreadyExistsException"};
inline constexpr BatchOperation kUpdatePartitions{"BatchUpdatePartition", "Entries",
                                                  "PartitionValueList", "PartitionValueList",
                                                  "EntityNotFoundException"};

/// Sends any number of entries in requests within Glue's limits. Such a request succeeds even where
/// its entries fail, so those are tried again or thrown.
class PartitionBatches {
 public:
  /// `table` has the members that name it in a request. `client` must outlive this object.
  PartitionBatches(aws::JsonClient& client, const BatchOperation& operation, nlohmann::json table,
                   int concurrency);

  void add(nlohmann::json entry);

  /// Returns once all so far have succeeded.
  void flush();

 private:
  void start_request();
  void send(nlohmann::json entries) const;

  aws::JsonClient& client_;
  BatchOperation operation_;
  nlohmann::json table_;
  nlohmann::json entries_ = nlohmann::json::array();
  std::size_t bytes_ = 0;
  TaskWindow requests_;
};

}  // namespace skippr

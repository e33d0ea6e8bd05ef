#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sources/kafka/change_event.h"
#include "sources/kafka/table_key.h"

namespace skippr::kafka {

/// How far the messages that are yet to be loaded replace the rows of one source table.
struct SnapshotCoverage {
  bool has_snapshot = false;
  /// The rows that they neither write in full nor delete. Nothing if there is no snapshot, or if
  /// the topics have lost messages that would say which rows there are.
  std::optional<std::size_t> rows_left;

  bool is_complete() const { return rows_left == 0; }
};

/// For the table of `event`, from that change on. Only writes that have all `fields` count.
SnapshotCoverage measure_coverage(const Feeders& feeders, const TableKey& table_key,
                                  const Message& message, const ChangeEvent& event,
                                  const std::vector<std::string>& fields);

}  // namespace skippr::kafka

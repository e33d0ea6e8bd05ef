#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "sources/kafka/format.h"

namespace skippr::kafka {

/// In a change of key, the delete and its tombstone have the first, and the insert the second.
inline constexpr std::string_view kNewKeyHeader = "__debezium.newkey";
inline constexpr std::string_view kOldKeyHeader = "__debezium.oldkey";

enum class Operation : std::uint8_t { kSnapshot, kInsert, kUpdate, kDelete, kTruncate, kNote };

/// Debezium's envelope. The nodes are objects in it, or null.
struct ChangeEvent {
  Operation operation = Operation::kNote;
  const Node* envelope = nullptr;
  const Node* before = nullptr;
  const Node* after = nullptr;

  /// Tells its table from every other of any server.
  std::string source_table() const;

  /// Postgres logs only the old key, unless the table says otherwise, and Debezium then makes up
  /// the rest of `before` from defaults and zeros.
  bool may_lack_old_values() const;
};

/// Fails for JSON in any other format.
std::expected<ChangeEvent, Obstacle> read_change_event(const Node& envelope);

/// `node` if it is an object, or else null.
const Node* if_object(const Node* node);

}  // namespace skippr::kafka

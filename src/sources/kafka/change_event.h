#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "sources/kafka/connect_json.h"
#include "sources/kafka/format.h"
#include "sources/kafka/source_position.h"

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

  /// Also true if it does not name its connector.
  bool may_be_postgres() const;

  /// What `before` has for a field that `after` leaves out, if that is the true value. Or null.
  const Node* unchanged_value(std::string_view field) const;
};

/// Tells the table that a change is to from every other that feeds its stream.
std::string source_of(const Message& message, const ChangeEvent& event);

SourcePosition position_of(const Message& message, const ChangeEvent& event);

/// The change in a message, whose nodes last until `value` parses again. Nothing if it has none.
std::optional<ChangeEvent> find_change(const Message& message, ConnectJson& value);

/// Fails for JSON in any other format.
std::expected<ChangeEvent, Obstacle> read_change_event(const Node& envelope);

/// `node` if it is an object, or else null.
const Node* if_object(const Node* node);

}  // namespace skippr::kafka

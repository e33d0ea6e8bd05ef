#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "decode/values/node.h"

namespace skippr::kafka {

/// Where one of Debezium's changes stands among the others, whichever partitions they are in.
struct SourcePosition {
  /// Its connector's name. Only the logs of one server compare.
  std::string server;
  /// Sorts as the database's log does. Empty if the message does not say.
  std::string log;
  /// When Debezium made the message, and when Kafka's producer took it. 0 if not known.
  std::int64_t emitted_us = 0;
  std::int64_t sent_ms = 0;
  bool is_snapshot = false;
};

/// `envelope` may be null, or anything else.
SourcePosition read_source_position(const Node* envelope, std::int64_t sent_ms);

/// By the log, as long as both come from one run of one connector. A connector that restarts sends
/// some changes again, and after a failover the log may start anew, so otherwise by time.
std::strong_ordering compare(const SourcePosition& a, const SourcePosition& b);

}  // namespace skippr::kafka

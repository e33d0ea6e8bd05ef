#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace skippr::kafka {

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;
};

/// One message, in memory that is not its own unless it has `storage`.
struct Message {
  std::string_view topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::optional<std::string_view> key;
  /// A tombstone has none.
  std::optional<std::string_view> value;
  std::optional<std::int64_t> timestamp_ms;
  /// Negative if the brokers keep none.
  std::int32_t leader_epoch = -1;
  /// Filled in only for Debezium, and under `include_metadata`.
  std::vector<Header> headers;
  std::shared_ptr<const void> storage;
};

inline std::optional<std::string_view> find_header(const Message& message, std::string_view name) {
  const auto found = std::ranges::find(message.headers, name, &Header::name);
  return found == message.headers.end() ? std::nullopt : found->value;
}

}  // namespace skippr::kafka

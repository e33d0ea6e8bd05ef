#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sources/kafka/message.h"
#include "sources/kafka/settings.h"

namespace skippr::kafka {

struct Handles;

/// A topic and a number.
using PartitionId = std::pair<std::string, std::int32_t>;
using Offsets = std::map<PartitionId, std::int64_t>;

struct Topic {
  /// Tells it from an earlier topic of the same name. Empty if the brokers keep none.
  std::string id;
  std::int32_t partitions = 0;

  bool operator==(const Topic&) const = default;
};

using Topics = std::map<std::string, Topic>;

/// A consumer that joins no group. Calls throw kConfig if the brokers turn it away, and kRetryable
/// if they do not answer in time.
class Client {
 public:
  enum class Event : std::uint8_t {
    kNothing,
    kMessage,
    /// The message names a partition, and the offset before which all has been given.
    kEndOfPartition,
    /// The message names a partition that does not have the offset to be read next.
    kOffsetLost,
  };

  /// `settings` must outlive it.
  explicit Client(const Settings& settings);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  Topics describe_topics(const std::vector<std::string>& names);

  /// For how long compaction keeps the topic's tombstones. Nothing if it is not compacted. If the
  /// brokers will not say, it is taken to be, with Kafka's default.
  std::optional<std::chrono::milliseconds> tombstone_retention(const std::string& topic);

  Offsets first_offsets(const Topics& topics);

  /// Those after the last messages, or where the oldest open transactions begin.
  Offsets end_offsets(const Topics& topics);

  /// Those of the first messages that are no older than this, or negative where there is none.
  Offsets offsets_since(const Topics& topics, std::int64_t time_ms);

  /// Fetches these partitions and no others, from these offsets.
  void assign(const Offsets& offsets);
  void pause(const PartitionId& partition);
  void resume(const PartitionId& partition);

  Event poll(std::chrono::milliseconds poll_timeout);

  /// Lasts until the next poll().
  const Message& message() const { return message_; }

  /// The same, but it lasts as long as the copy does, which must go before the client.
  Message keep_message();

  /// As the last fetch told it, or negative.
  std::int64_t high_watermark(const PartitionId& partition) const;

  /// Commits offsets for the group, without waiting. A failure is only a warning.
  void publish(const Offsets& offsets);

  /// Throws for a wait that has outlasted the timeout.
  [[noreturn]] void give_up(std::string_view awaited) const;

 private:
  Offsets list_offsets(const Topics& topics, std::int64_t which);
  void read_headers();

  const Settings& settings_;
  std::unique_ptr<Handles> handles_;
  Message message_;
  std::map<std::string, std::optional<std::chrono::milliseconds>> tombstone_retentions_;
};

}  // namespace skippr::kafka

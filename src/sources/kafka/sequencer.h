#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "connector/intake.h"
#include "sources/kafka/client.h"
#include "sources/kafka/connect_json.h"
#include "sources/kafka/source_position.h"

namespace skippr::kafka {

/// Merges the partitions of a stream of Debezium's changes into the source's order. Kafka keeps no
/// order among partitions, but a truncate concerns them all, and a key moves when some are added.
///
/// A change is due once every partition shows a later one, or has none. A producer writes to
/// partitions side by side, so "none" counts only by end offsets that were taken a moment after the
/// change was written.
class Sequencer {
 public:
  struct Entry {
    Message message;
    SourcePosition position;
  };

  /// The references must outlive it. `ends` has every partition of `topics`.
  Sequencer(Client& client, const Intake& intake, std::string stream, Topics topics,
            const Offsets& ends);

  /// Takes the client's message.
  void add(const PartitionId& id);

  /// Notes that the client has given all that comes before `offset`.
  void set_fetched(const PartitionId& id, std::int64_t offset);

  /// The earliest change, if it is due. It may ask the brokers.
  std::optional<Entry> pop();

  /// The offset of the first message that it holds for the partition.
  std::optional<std::int64_t> head(const PartitionId& id) const;

  bool is_empty() const { return bytes_ == 0; }

  /// Whether the change came after all, when a later one had been loaded, in any run.
  bool is_late(const SourcePosition& position);
  void note_loaded(const SourcePosition& position);

  /// Drops all that it holds, to read from `floor` again, or with none from the start.
  void rewind(const std::optional<SourcePosition>& floor);

  void add_positions(Positions& positions);

 private:
  using Clock = std::chrono::steady_clock;

  struct Lane {
    std::deque<Entry> entries;
    std::size_t bytes = 0;
    bool is_paused = false;
    std::int64_t fetched = 0;
    /// The partition's end at the last two looks.
    std::int64_t earlier_end = 0;
    std::int64_t end = 0;
    /// The last delete, whose place its tombstone shares.
    std::string deleted_key;
    SourcePosition deleted_at;
  };

  SourcePosition locate(const Message& message, Lane& lane);
  bool is_due();
  std::string position_key(const std::string& server) const;
  SourcePosition& latest(const std::string& server);

  Client& client_;
  const Intake& intake_;
  std::string stream_;
  Topics topics_;
  std::map<PartitionId, Lane> lanes_;
  std::size_t bytes_ = 0;
  Clock::time_point looked_at_ = Clock::now();
  ConnectJson value_;
  /// By server.
  std::map<std::string, SourcePosition> latest_;
  bool has_advanced_ = false;
};

}  // namespace skippr::kafka

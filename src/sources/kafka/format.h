#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <variant>

#include "connector/intake.h"
#include "sources/kafka/batcher.h"
#include "sources/kafka/message.h"
#include "sources/kafka/settings.h"

namespace skippr::kafka {

struct Loaded {};

/// Why a valid message cannot be loaded, which stops its stream.
struct Obstacle {
  Failure failure;
  /// Whole sentences.
  std::string cure;
};

/// The table has been emptied, and needs all the messages again, this one too.
struct StartOver {};

/// A plain Failure is that of a bad message, which is a deadletter.
using Outcome = std::variant<Loaded, Failure, Obstacle, StartOver>;

/// The partitions that feed a stream.
struct Feeders {
  /// What they have in common.
  Origin origin;
  std::size_t topics = 1;
  std::size_t partitions = 1;
  /// They have every message that the table is made of.
  bool can_start_over = false;
};

/// Makes records of the messages that are bound for one stream.
class Format {
 public:
  virtual ~Format() = default;

  /// `batcher` is that of the message's partition. If the message `follows_gap`, compaction may
  /// have removed unread messages with its key.
  virtual Outcome load(const Message& message, Batcher& batcher, bool follows_gap) = 0;

  /// Whether the table is known to hold the latest state of each row in a database.
  virtual bool is_mirror() const { return false; }

  /// Hands over what it has gathered, and adds what must be settled together with the offsets.
  virtual void flush(Positions& /*positions*/) {}
};

/// Each message is one JSON object. Declares the stream.
std::unique_ptr<Format> json_format(const Settings& settings, Intake& intake,
                                    const Feeders& feeders);

/// Each message is a change to the row that its key names. Declares the stream once that is known.
std::unique_ptr<Format> debezium_format(const Settings& settings, Intake& intake,
                                        const Feeders& feeders);

/// What becomes of a value that is not one JSON object, for the reason in `failure`.
Outcome refuse_other_format(std::string_view value, Failure failure);

}  // namespace skippr::kafka

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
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
  /// False if the fault is the table's, so that leaving the message out would mend nothing.
  bool can_skip = true;
};

/// The table has been emptied, and needs all the messages again, this one too.
struct StartOver {};

/// A plain Failure is that of a bad message, which is a deadletter.
using Outcome = std::variant<Loaded, Failure, Obstacle, StartOver>;

inline Outcome to_outcome(std::optional<Obstacle> refusal) {
  return refusal ? Outcome(*std::move(refusal)) : Loaded();
}

/// How a message stands to those that have been loaded.
struct Standing {
  /// Compaction may have removed unread messages with its key.
  bool follows_gap = false;
  /// It comes while messages are read again, whether or not it is one of those.
  bool is_in_reread = false;
  /// It has been loaded before.
  bool is_repeat = false;
};

/// Some of a stream's messages, as seen from the one that is being loaded.
enum class Among : std::uint8_t {
  kLater,
  kRepeats,  ///< Those of the later ones that have been loaded before.
  kLoaded,   ///< Those that have been loaded, and this one.
};

using MessageTest = std::function<bool(const Message&)>;

/// The partitions that feed a stream.
struct Feeders {
  /// What they have in common.
  Origin origin;
  std::size_t topics = 1;
  std::size_t partitions = 1;
  /// They have every message that the table is made of.
  bool can_start_over = false;
  /// Whether any of those messages passes the test. It fetches them apart, and keeps only the order
  /// within each partition.
  std::function<bool(Among, const MessageTest&)> search = [](Among, const MessageTest&) {
    return false;
  };
};

/// Makes records of the messages that are bound for one stream.
class Format {
 public:
  virtual ~Format() = default;

  /// `batcher` is that of the message's partition.
  virtual Outcome load(const Message& message, Batcher& batcher, Standing standing) = 0;

  /// Says that a change has come late, so that it and all after it follow in their order. With
  /// `is_restart`, an earlier reread was under way.
  virtual void begin_reread(bool /*is_restart*/) {}

  /// Whether the table is known to be merged from changes, so that a lost or late one matters.
  virtual bool merges_changes() const { return false; }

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

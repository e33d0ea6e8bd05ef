#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/time.h"
#include "sources/kafka/backlog.h"
#include "sources/kafka/format.h"
#include "sources/kafka/sequencer.h"
#include "sources/kafka/stored_text.h"

namespace skippr::kafka {

/// How much of the partitions is read.
enum class Extent : std::uint8_t {
  kSample,   ///< The start of the backlog.
  kBacklog,  ///< What was there at the start.
  kEndless,
};

/// Loads the messages of the partitions that feed one stream, and keeps their bookmarks.
class Feed {
 public:
  /// The references must outlive it.
  Feed(const Settings& settings, Intake& intake, Client& client, Extent extent, Topics topics);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  /// Takes the client's event, which is for one of its partitions. False if nothing was new.
  bool take(Client::Event event);

  /// Loads the changes that have come due. False if there were none.
  bool release();

  /// Whether it has gone back in some partitions since the last add_starts().
  bool has_rewound() const { return has_rewound_; }

  /// Adds where the client is to fetch from.
  void add_starts(Offsets& starts);

  /// While it loads messages again, the table is not fit to be seen, so nothing may be settled.
  bool is_rereading() const { return rereading_.has_value(); }

  /// Whether it holds changes that are not yet due.
  bool is_waiting() const { return sequencer_ && !sequencer_->is_empty(); }

  /// Nothing more is owed: for now if the extent is endless, and otherwise for good.
  bool is_drained() const;

  /// Why it takes no more messages. All before the one at fault may be settled.
  const std::optional<StreamError>& failure() const { return failure_; }

  /// Hands over its records, and adds what must be settled with them.
  void flush(Positions& positions);

  /// Adds the offsets that have been flushed since the last call.
  void add_unpublished(Offsets& offsets);

  std::int64_t lag() const;

 private:
  struct Partition {
    PartitionId id;
    Span span;
    std::unique_ptr<Batcher> batcher;
    /// The client has given all that comes before this offset.
    std::int64_t fetched = 0;
    bool is_at_end = false;
    bool has_reported_gap = false;
    /// How many more messages a sample takes.
    std::int64_t quota = 0;
    /// The message that last made the feed read again, which must not do so twice.
    std::int64_t reread_for = -1;
    Bookmark flushed{.next = -1};
    std::int64_t published = -1;
  };

  struct Rereading {
    /// Changes before it are passed over.
    std::optional<SourcePosition> floor;
  };

  Partition& partition_of(const Message& message);
  bool is_drained(const Partition& partition) const;
  std::int64_t cursor(const Partition& partition) const;
  void set_fetched(Partition& partition, std::int64_t offset);
  void advance(Partition& partition);

  void note_expired_start();
  void check_start();
  void require_same_starts();
  bool is_unread(Partition& partition, const Message& message);
  void check_gap(Partition& partition);

  void load(Partition& partition, const Message& message);
  void load_in_order(const Sequencer::Entry& entry);
  void reread(Partition& partition, std::int64_t cause, std::optional<SourcePosition> floor);
  bool search(Among among, const MessageTest& test);
  Offsets find_offsets_since(const SourcePosition& floor);

  const Settings& settings_;
  Intake& intake_;
  Client& client_;
  Extent extent_;
  Topics topics_;
  std::string stream_;
  std::int64_t began_ms_ = now_millis();
  std::map<PartitionId, Partition> partitions_;
  /// The last message's, which the next is likely to share.
  Partition* recent_ = nullptr;
  std::unique_ptr<Format> format_;
  std::optional<Sequencer> sequencer_;
  std::optional<Rereading> rereading_;
  bool has_rewound_ = false;
  /// Says which partition had lost its start when it was first read, until that is accepted.
  StoredText expired_start_;
  std::optional<StreamError> failure_;
};

}  // namespace skippr::kafka

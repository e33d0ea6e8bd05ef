// Where each partition is to be read from, by the pipeline's positions and the brokers' offsets.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "connector/intake.h"
#include "sources/kafka/client.h"

namespace skippr::kafka {

/// How far a partition has been read.
struct Bookmark {
  std::int64_t next = 0;
  std::string topic_id;
  /// The last message that was read, and the leader epoch that wrote it. Negative if not known.
  std::int64_t last = -1;
  std::int64_t epoch = -1;
  /// No unread message was written before this time.
  std::int64_t read_at_ms = 0;
  /// Messages before this offset may have displaced unread ones, by compaction.
  std::int64_t compacted_until = 0;
};

/// A partition as the brokers have it now.
struct Span {
  std::int64_t first = 0;
  std::int64_t end = 0;
  Bookmark bookmark;
  /// The pipeline has never read it to its end, nor had its topic in an earlier run.
  bool is_new = false;
  /// Its end was lost, so messages that come before the bookmark may be unread.
  bool is_cut_short = false;
};

using Spans = std::map<PartitionId, Span>;

/// `from_end` is where a topic that has never been read starts. Calls report_loss() if messages are
/// gone that were not read.
Spans find_backlog(Client& client, const Topics& topics, const Settings& settings,
                   const Intake& intake, bool from_end);

/// Throws a StreamError for the topic's stream, or only warns if the settings accept losses.
void report_loss(const Settings& settings, const std::string& topic, const std::string& loss);

void set_position(Positions& positions, const PartitionId& id, const Bookmark& bookmark);

}  // namespace skippr::kafka

#include "sources/kafka/feed.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "decode/sampler.h"
#include "sources/kafka/message_search.h"

namespace skippr::kafka {
namespace {

using Event = Client::Event;

/// How often the bookmark of a partition with no new messages is stored for its time alone.
constexpr std::int64_t kIdleBookmarkMillis = 600'000;
/// How far the clocks of Debezium, its producer and the brokers may disagree.
constexpr std::int64_t kClockSkewMillis = 300'000;

std::string uri_of(const PartitionId& id) {
  return fmt::format("kafka://{}/{}", id.first, id.second);
}

std::string describe(const PartitionId& id) {
  return fmt::format("{}, partition {}", id.first, id.second);
}

/// The last message is fetched again, to see whether it is still the same one.
std::int64_t where_to_fetch(const Span& span) {
  if (span.is_cut_short) return span.first;
  const Bookmark& bookmark = span.bookmark;
  const bool can_check = bookmark.epoch >= 0 && bookmark.last >= span.first;
  return can_check ? std::min(bookmark.last, bookmark.next) : bookmark.next;
}

}  // namespace

Feed::Feed(const Settings& settings, Intake& intake, Client& client, Extent extent, Topics topics)
    : settings_(settings),
      intake_(intake),
      client_(client),
      extent_(extent),
      topics_(std::move(topics)),
      stream_(settings.streams.at(topics_.begin()->first)),
      expired_start_(intake, "expired", stream_) {
  const bool from_end = settings.starts_at_end && extent != Extent::kSample;
  const Spans spans = find_backlog(client, topics_, settings, intake, from_end);
  Offsets ends;
  for (const auto& [id, span] : spans) {
    ends[id] = span.end;
    partitions_[id] = {.id = id,
                       .span = span,
                       .batcher = std::make_unique<Batcher>(intake, Origin{stream_, uri_of(id)}),
                       .quota = (Sampler::kMaxRecords / std::ssize(spans)) + 1};
  }
  if (settings.is_debezium && spans.size() > 1 && extent != Extent::kSample) {
    sequencer_.emplace(client, intake, stream_, topics_, ends);
  }
  for (Partition& partition : partitions_ | std::views::values) {
    set_fetched(partition, where_to_fetch(partition.span));
    partition.is_at_end = partition.fetched >= partition.span.end;
  }

  // Only a full refresh forgets how a table's rows were read. The engine then answers for those
  // that the topics cannot give again.
  const bool is_refreshed = !intake.position("key/" + stream_) &&
                            std::ranges::all_of(spans | std::views::values, &Span::is_new) &&
                            std::ranges::contains(intake.tables(), stream_);
  const bool is_whole =
      std::ranges::all_of(spans, [](const auto& one) { return one.second.first == 0; });
  const Feeders feeders{
      .origin = Origin{stream_,
                       spans.size() == 1
                           ? uri_of(spans.begin()->first)
                           : fmt::format("kafka://{}", fmt::join(topics_ | std::views::keys, ","))},
      .topics = topics_.size(),
      .partitions = spans.size(),
      .can_start_over = (is_whole && !settings.starts_at_end) || is_refreshed,
      .search = std::bind_front(&Feed::search, this)};
  format_ = (settings.is_debezium ? debezium_format : json_format)(settings, intake, feeders);
  if (settings.is_debezium && !is_refreshed) note_expired_start();
}

/// Only a message can tell whether the table is a mirror, and none may come in this run.
void Feed::note_expired_start() {
  for (const auto& [id, partition] : partitions_) {
    if (partition.span.is_new && partition.span.first > 0) expired_start_.set(describe(id));
  }
  if (settings_.starts_at_end || settings_.skips_lost_messages || extent_ == Extent::kSample) {
    expired_start_.set("");
  }
}

void Feed::check_start() {
  if (expired_start_.get().empty() || !format_->merges_changes()) return;
  throw StreamError(
      stream_,
      Error(ErrorKind::kSource,
            fmt::format("retention had removed the start of {}, before it was first read, so {} "
                        "would lack the rows that have not changed since",
                        expired_start_.get(), stream_),
            "Have Debezium take a new snapshot of the table, and set skip_lost_messages for one "
            "run."));
}

/// One before the bookmark may be too, since an unclean leader election gives its offset anew.
bool Feed::is_unread(Partition& partition, const Message& message) {
  Span& span = partition.span;
  if (message.offset >= span.bookmark.next) return true;
  if (span.bookmark.epoch < 0 || message.leader_epoch <= span.bookmark.epoch) return false;
  if (std::exchange(span.is_cut_short, false)) {
    span.bookmark.next = message.offset;
    return true;
  }
  report_loss(settings_, partition.id.first,
              fmt::format("{}, has been cut short and written again before offset {}, as after an "
                          "unclean leader election",
                          describe(partition.id), span.bookmark.next));
  span.is_cut_short = has_rewound_ = true;
  set_fetched(partition, span.first);
  return false;
}

/// Compaction keeps a tombstone for a while only, and then leaves no trace of its row but a gap.
void Feed::check_gap(Partition& partition) {
  if (!format_->merges_changes() || partition.span.is_new) return;
  const auto retention = client_.tombstone_retention(partition.id.first);
  if (!retention) return;
  Bookmark& bookmark = partition.span.bookmark;
  bookmark.compacted_until = std::max(partition.span.end, client_.high_watermark(partition.id));
  if (partition.has_reported_gap || now_millis() - bookmark.read_at_ms < retention->count()) return;
  report_loss(settings_, partition.id.first,
              fmt::format("compaction may have removed deletes from {}, which was left unread for "
                          "longer than its delete.retention.ms",
                          describe(partition.id)));
  partition.has_reported_gap = true;
}

Feed::Partition& Feed::partition_of(const Message& message) {
  if (recent_ == nullptr || recent_->id.second != message.partition ||
      recent_->id.first != message.topic) {
    recent_ = &partitions_.at({std::string(message.topic), message.partition});
  }
  return *recent_;
}

bool Feed::take(Event event) {
  const Message& message = client_.message();
  Partition& partition = partition_of(message);
  const bool is_bounded = extent_ != Extent::kEndless && !sequencer_;
  if (message.offset < partition.fetched || (is_bounded && is_drained(partition))) return false;

  const Span& span = partition.span;
  if (message.offset > std::max(partition.fetched, span.bookmark.next)) check_gap(partition);
  partition.is_at_end = event == Event::kEndOfPartition;
  set_fetched(partition, partition.is_at_end ? message.offset : message.offset + 1);
  if (partition.is_at_end) {
    partition.span.is_new = false;
  } else if (rereading_ || is_unread(partition, message)) {
    if (sequencer_) {
      sequencer_->add(partition.id);
    } else if (!is_bounded || message.offset < span.end) {
      load(partition, message);
    }
  }
  advance(partition);
  if (is_bounded && is_drained(partition)) client_.pause(partition.id);
  return true;
}

bool Feed::release() {
  bool has_released = false;
  while (sequencer_ && !failure_) {
    const auto entry = sequencer_->pop();
    if (!entry) break;
    load_in_order(*entry);
    advance(partition_of(entry->message));
    has_released = true;
  }
  return has_released;
}

void Feed::load_in_order(const Sequencer::Entry& entry) {
  const auto& [message, position] = entry;
  Partition& partition = partition_of(message);
  if (message.offset < partition.span.bookmark.next) {
    if (rereading_ && rereading_->floor && compare(position, *rereading_->floor) < 0) return;
  } else if (format_->merges_changes() && message.offset != partition.reread_for &&
             sequencer_->is_late(position)) {
    // It may concern a row that later changes have had, so those are applied again after it.
    format_->begin_reread(/*is_restart=*/is_rereading());
    reread(partition, message.offset, position);
    return;
  }
  load(partition, message);
  if (!failure_) sequencer_->note_loaded(position);
}

void Feed::load(Partition& partition, const Message& message) {
  Bookmark& bookmark = partition.span.bookmark;
  Outcome outcome = format_->load(message, *partition.batcher,
                                  {.follows_gap = message.offset < bookmark.compacted_until,
                                   .is_in_reread = is_rereading(),
                                   .is_repeat = message.offset < bookmark.next});
  check_start();
  if (std::holds_alternative<StartOver>(outcome)) {
    require_same_starts();
    reread(partition, message.offset, std::nullopt);
    return;
  }
  const auto* obstacle = std::get_if<Obstacle>(&outcome);
  if (obstacle != nullptr && !(obstacle->can_skip && settings_.skips_unusable_messages)) {
    constexpr std::string_view kSkip =
        " To go past such messages and make them deadletters, set skip_unusable_messages for one "
        "run.";
    const Error cause(ErrorKind::kSource, obstacle->failure.reason,
                      fmt::format("{}{}", obstacle->cure, obstacle->can_skip ? kSkip : ""));
    failure_.emplace(
        stream_, cause.at(fmt::format("{}, offset {}", describe(partition.id), message.offset)));
    return;
  }
  if (message.offset < bookmark.next) return;  // If it is bad, it has been set aside before.

  if (obstacle != nullptr) outcome = Failure(obstacle->failure);
  if (auto* failure = std::get_if<Failure>(&outcome)) {
    partition.batcher->reject(message.offset, message.value.value_or(""), std::move(*failure));
  }
  bookmark.next = message.offset + 1;
  bookmark.last = message.offset;
  bookmark.epoch = message.leader_epoch;
  bookmark.read_at_ms = std::max(bookmark.read_at_ms, message.timestamp_ms.value_or(0));
  --partition.quota;
}

/// A run that ends must not count on messages that it will not load.
bool Feed::search(Among among, const MessageTest& test) {
  const bool wants_latest = among == Among::kLater && extent_ == Extent::kEndless;
  Offsets ends = wants_latest ? client_.end_offsets(topics_) : Offsets();
  Offsets starts;
  for (const auto& [id, partition] : partitions_) {
    const Span& span = partition.span;
    if (among == Among::kLoaded) {
      starts[id] = span.first;
      ends[id] = std::max(cursor(partition), span.bookmark.next);
    } else {
      starts[id] = cursor(partition);
      ends.try_emplace(id, among == Among::kLater ? span.end : span.bookmark.next);
    }
  }
  return search_messages(settings_, std::move(starts), ends, test);
}

/// Whether the topics can give the whole table again was judged by where they started then.
void Feed::require_same_starts() {
  for (const auto& [id, first] : client_.first_offsets(topics_)) {
    if (first <= partitions_.at(id).span.first) continue;
    throw Error(
        ErrorKind::kRetryable,
        fmt::format("retention has removed messages from {}, while it was read", describe(id)),
        "Sync again.");
  }
}

/// Nothing if the brokers cannot search by time.
Offsets Feed::find_offsets_since(const SourcePosition& floor) {
  const std::int64_t time = floor.emitted_us > 0 ? floor.emitted_us / 1000 : floor.sent_ms;
  if (time <= kClockSkewMillis) return {};
  Offsets offsets = client_.offsets_since(topics_, time - kClockSkewMillis);
  bool has_found_any = false;
  for (auto& [id, offset] : offsets) {
    const std::int64_t next = partitions_.at(id).span.bookmark.next;
    has_found_any |= offset >= 0 && offset < next;
    if (offset < 0 || offset > next) offset = next;
  }
  return has_found_any ? offsets : Offsets();
}

/// `cause` is the offset of the message in `partition` that asks for it.
void Feed::reread(Partition& partition, std::int64_t cause, std::optional<SourcePosition> floor) {
  partition.reread_for = cause;
  if (rereading_ && floor && (!rereading_->floor || compare(*rereading_->floor, *floor) < 0)) {
    floor = rereading_->floor;
  }
  Offsets starts = floor ? find_offsets_since(*floor) : Offsets();
  if (starts.empty()) starts = client_.first_offsets(topics_);
  if (sequencer_) sequencer_->rewind(floor);
  for (auto& [id, each] : partitions_) {
    set_fetched(each, std::min(starts.at(id), each.span.bookmark.next));
    each.is_at_end = false;
  }
  rereading_ = Rereading{std::move(floor)};
  has_rewound_ = true;
}

void Feed::set_fetched(Partition& partition, std::int64_t offset) {
  partition.fetched = offset;
  if (sequencer_) sequencer_->set_fetched(partition.id, offset);
}

/// The offset of the partition's next message to be loaded.
std::int64_t Feed::cursor(const Partition& partition) const {
  if (sequencer_) return sequencer_->head(partition.id).value_or(partition.fetched);
  return extent_ == Extent::kEndless ? partition.fetched
                                     : std::min(partition.fetched, partition.span.end);
}

/// Moves the bookmark over what was compacted, aborted, or a transaction's marker.
void Feed::advance(Partition& partition) {
  if (failure_) return;
  Bookmark& bookmark = partition.span.bookmark;
  bookmark.next = std::max(bookmark.next, cursor(partition));
  const auto has_caught_up = [&](const Partition& each) {
    return cursor(each) >= std::max(each.span.bookmark.next, each.reread_for + 1);
  };
  if (rereading_ && std::ranges::all_of(partitions_ | std::views::values, has_caught_up)) {
    rereading_.reset();
  }
}

bool Feed::is_drained(const Partition& partition) const {
  if (rereading_) return false;
  if (extent_ == Extent::kEndless) return partition.is_at_end;
  return cursor(partition) >= partition.span.end ||
         (extent_ == Extent::kSample && partition.quota <= 0);
}

bool Feed::is_drained() const {
  return std::ranges::all_of(partitions_, [&](const auto& one) { return is_drained(one.second); });
}

void Feed::add_starts(Offsets& starts) {
  has_rewound_ = false;
  for (const auto& [id, partition] : partitions_) {
    const bool is_wanted = extent_ == Extent::kEndless || (sequencer_ && !is_drained());
    if (is_wanted || !is_drained(partition)) starts[id] = partition.fetched;
  }
}

void Feed::flush(Positions& positions) {
  format_->flush(positions);
  if (sequencer_) sequencer_->add_positions(positions);
  expired_start_.add_to(positions);
  for (auto& [id, partition] : partitions_) {
    partition.batcher->flush();
    Bookmark& bookmark = partition.span.bookmark;
    if (!failure_ &&
        (extent_ == Extent::kEndless ? partition.is_at_end : bookmark.next >= partition.span.end)) {
      const std::int64_t time = extent_ == Extent::kEndless ? now_millis() : began_ms_;
      bookmark.read_at_ms = std::max(bookmark.read_at_ms, time);
    }
    const bool is_stale = format_->merges_changes() &&
                          bookmark.read_at_ms - partition.flushed.read_at_ms > kIdleBookmarkMillis;
    if (bookmark.next == partition.flushed.next && !is_stale) continue;
    partition.flushed = bookmark;
    set_position(positions, id, bookmark);
  }
}

void Feed::add_unpublished(Offsets& offsets) {
  for (auto& [id, partition] : partitions_) {
    const std::int64_t next = partition.flushed.next;
    if (std::exchange(partition.published, next) != next) offsets[id] = next;
  }
}

std::int64_t Feed::lag() const {
  std::int64_t lag = 0;
  for (const auto& [id, partition] : partitions_) {
    const std::int64_t end = std::max(partition.span.end, client_.high_watermark(id));
    lag += std::max<std::int64_t>(0, end - partition.span.bookmark.next);
  }
  return lag;
}

}  // namespace skippr::kafka

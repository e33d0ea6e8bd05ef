#include "sources/kafka/reader.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/stop.h"

namespace skippr::kafka {
namespace {

using Event = Client::Event;

/// A pump ends after this much, with each message counted as at least its overhead.
constexpr std::size_t kPumpBytes = 8 << 20;
constexpr std::size_t kMessageOverhead = 64;
/// A lag this small may be transaction markers, or a steady trickle, and is not worth waiting for.
constexpr std::int64_t kSmallLag = 1000;
constexpr std::chrono::seconds kTopicCheckInterval{5};
/// The longest poll while a feed holds changes that come due with time.
constexpr std::chrono::milliseconds kWaitingTimeout{25};

}  // namespace

Reader::Reader(const Settings& settings, Intake& intake, Extent extent)
    : settings_(settings), intake_(intake), extent_(extent) {
  for (const auto& [topic, stream] : settings.streams) {
    if (!intake.is_stopped(stream)) topic_names_.push_back(topic);
  }
  if (topic_names_.empty() && extent == Extent::kEndless) {
    throw Error(ErrorKind::kSource, "every topic has stopped",
                "Settle the errors that came before this one, and start the sync again.");
  }
  connect();
}

/// Starts afresh from what is settled.
void Reader::connect() {
  feeds_by_topic_.clear();
  feeds_.clear();
  client_.emplace(settings_);
  topics_ = client_->describe_topics(topic_names_);
  topics_checked_ = Clock::now();

  std::map<std::string, Topics> by_stream;
  for (const auto& topic : topics_) by_stream[settings_.streams.at(topic.first)].insert(topic);
  for (const Topics& topics : by_stream | std::views::values) {
    Feed& feed = feeds_.emplace_back(settings_, intake_, *client_, extent_, topics);
    for (const std::string& name : topics | std::views::keys) feeds_by_topic_[name] = &feed;
  }
  settle();
  assign();
}

void Reader::assign() {
  Offsets starts;
  for (Feed& feed : feeds_) feed.add_starts(starts);
  if (!starts.empty()) client_->assign(starts);
}

void Reader::follow_topics() {
  if (extent_ != Extent::kEndless || Clock::now() - topics_checked_ < kTopicCheckInterval) return;
  if (!is_rereading() && client_->describe_topics(topic_names_) != topics_) connect();
  topics_checked_ = Clock::now();
}

void Reader::explain_lost_offset() {
  const Message& message = client_->message();
  const std::string loss = fmt::format("{}, partition {}, has lost messages while it was read",
                                       message.topic, message.partition);
  if (!is_rereading()) connect();  // It names the usual causes.
  throw Error(ErrorKind::kRetryable, loss, "Sync again.");
}

Feed& Reader::feed_of(const Message& message) {
  const auto found = feeds_by_topic_.find(message.topic);
  if (found != feeds_by_topic_.end()) return *found->second;
  throw Error(ErrorKind::kRetryable, fmt::format("Kafka has lost the topic {}", message.topic),
              "Check that it still exists.");
}

/// Does what a feed needs after an event or a wait. False if it had nothing to load.
bool Reader::attend(Feed& feed) {
  const bool has_loaded = feed.release();
  if (feed.failure()) {
    settle();
    throw StreamError(*feed.failure());
  }
  if (feed.has_rewound()) assign();
  return has_loaded;
}

Flow Reader::pump(std::chrono::milliseconds poll_timeout) {
  throw_if_stopped(settings_.stop);
  if (extent_ != Extent::kEndless && is_drained()) return Flow::kEnded;
  follow_topics();
  if (std::ranges::any_of(feeds_, &Feed::is_waiting)) {
    poll_timeout = std::min(poll_timeout, kWaitingTimeout);
  }

  const Clock::time_point began = Clock::now();
  bool advanced = false;
  Event event = client_->poll(poll_timeout);
  for (std::size_t bytes = 0; event == Event::kMessage || event == Event::kEndOfPartition;) {
    const Message& message = client_->message();
    bytes += kMessageOverhead + (event == Event::kMessage ? message.value.value_or("").size() : 0);
    Feed& feed = feed_of(message);
    advanced |= feed.take(event);
    attend(feed);
    if (bytes >= kPumpBytes) break;
    event = client_->poll({});
  }
  for (Feed& feed : feeds_) advanced |= attend(feed);
  settle();
  if (event == Event::kOffsetLost) explain_lost_offset();

  stalled_ = advanced || is_drained() ? Clock::duration() : stalled_ + (Clock::now() - began);
  if (stalled_ > settings_.timeout) client_->give_up("message of those that remain");
  if (extent_ != Extent::kEndless) return is_drained() ? Flow::kEnded : Flow::kMore;
  const bool is_caught_up = event == Event::kNothing && (!advanced || lag()->amount < kSmallLag);
  return is_caught_up && !is_rereading() ? Flow::kCaughtUp : Flow::kMore;
}

void Reader::settle() {
  if (is_rereading()) return;
  Positions positions;
  for (Feed& feed : feeds_) feed.flush(positions);
  if (!positions.empty()) intake_.settle(positions);
}

bool Reader::is_drained() const {
  return std::ranges::all_of(feeds_, [](const Feed& feed) { return feed.is_drained(); });
}

bool Reader::is_rereading() const { return std::ranges::any_of(feeds_, &Feed::is_rereading); }

void Reader::acknowledge() {
  if (!settings_.publishes_offsets) return;
  Offsets offsets;
  for (Feed& feed : feeds_) feed.add_unpublished(offsets);
  if (!offsets.empty()) client_->publish(offsets);
}

std::optional<Lag> Reader::lag() const {
  Lag lag{.unit = "messages"};
  for (const Feed& feed : feeds_) lag.amount += feed.lag();
  return lag;
}

}  // namespace skippr::kafka

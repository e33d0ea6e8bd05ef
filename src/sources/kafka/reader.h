#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connector/stream_source.h"
#include "sources/kafka/feed.h"

namespace skippr::kafka {

/// Reads the topics whose streams have not stopped, and settles their offsets with the records of
/// each pump.
class Reader final : public Subscription {
 public:
  /// The first two must outlive it.
  Reader(const Settings& settings, Intake& intake, Extent extent);

  Flow pump(std::chrono::milliseconds poll_timeout) override;
  void acknowledge() override;
  std::optional<Lag> lag() const override;

 private:
  using Clock = std::chrono::steady_clock;

  void connect();
  void assign();
  void follow_topics();
  [[noreturn]] void explain_lost_offset();
  Feed& feed_of(const Message& message);
  bool attend(Feed& feed);
  void settle();
  bool is_drained() const;
  bool is_rereading() const;

  const Settings& settings_;
  Intake& intake_;
  Extent extent_;
  std::vector<std::string> topic_names_;
  std::optional<Client> client_;
  Topics topics_;
  /// They hold the client's messages, so they must go before it does.
  std::list<Feed> feeds_;
  std::map<std::string, Feed*, std::less<>> feeds_by_topic_;
  Clock::time_point topics_checked_;
  /// Time spent waiting in vain for messages that are owed.
  Clock::duration stalled_{};
};

}  // namespace skippr::kafka

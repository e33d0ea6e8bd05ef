#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/postgres/connection.h"
#include "sources/postgres/pgoutput.h"

namespace skippr::postgres::source {

/// The position that holds the history in which kLsnPosition lies.
inline constexpr const char* kTimelinePosition = "timeline";

/// The timelines that a server's log has been on. Each promotion starts a new one, and the same
/// place in the log holds other changes on each side of such a fork.
///
/// The number of the last would not do: two copies that are promoted apart both choose the same.
class TimelineHistory {
 public:
  /// An unknown history, which agrees with any.
  TimelineHistory() = default;

  /// `session` is a replication session.
  static TimelineHistory read(Connection& session);

  /// Empty text is an unknown history.
  explicit TimelineHistory(std::string_view text);
  std::string to_text() const;

  bool ends_on(std::string_view id) const {
    return !timelines_.empty() && timelines_.back().id == id;
  }

  /// Where this history parts from `followed`, if that is before `position`. What was read between
  /// the two places never happened here.
  std::optional<Lsn> fork_before(Lsn position, const TimelineHistory& followed) const;

 private:
  struct Timeline {
    std::string id;
    /// Where the next one branches off. The last has none.
    Lsn end = 0;

    bool operator==(const Timeline&) const = default;
  };

  std::vector<Timeline> timelines_;
};

/// Keeps up with a server's history. A standby moves to a new timeline when it or its upstream is
/// promoted, and its replication streams carry on without a sign of that.
class TimelineWatch {
 public:
  TimelineWatch() = default;

  /// `session` is a replication session. It stays open while the server is a standby.
  explicit TimelineWatch(std::unique_ptr<Connection> session);

  const TimelineHistory& history() const { return history_; }

  /// Extends the history over all that the server has sent so far, and says whether it changed. A
  /// primary is not asked.
  bool refresh();

 private:
  void read();

  std::unique_ptr<Connection> session_;
  TimelineHistory history_;
};

}  // namespace skippr::postgres::source

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/postgres/connection.h"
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

}  // namespace skippr::postgres::source

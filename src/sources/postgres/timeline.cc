#include "sources/postgres/timeline.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace skippr::postgres::source {
namespace {

constexpr Lsn kNoEnd = std::numeric_limits<Lsn>::max();

}  // namespace

TimelineHistory TimelineHistory::read(Connection& session) {
  const std::string current(session.execute("IDENTIFY_SYSTEM").text(0, 1));
  TimelineHistory history;
  if (current != "1") {
    history = TimelineHistory(session.execute("TIMELINE_HISTORY " + current).text(0, 1));
  }
  history.timelines_.push_back({current, kNoEnd});
  return history;
}

/// As in the server's history files, each line has an id, a tab, an end, and perhaps a remark.
TimelineHistory::TimelineHistory(std::string_view text) {
  for (const std::string& line : split(text, '\n')) {
    const std::vector<std::string> fields = split(trim(line), '\t');
    if (fields.size() < 2 || fields[0].starts_with('#')) continue;
    timelines_.push_back({fields[0], parse_lsn(fields[1])});
  }
}

std::string TimelineHistory::to_text() const {
  std::string text;
  for (const Timeline& timeline : timelines_) {
    text += fmt::format("{}\t{}\n", timeline.id, format_lsn(timeline.end));
  }
  return text;
}

std::optional<Lsn> TimelineHistory::fork_before(Lsn position,
                                                const TimelineHistory& followed) const {
  const auto [ours, theirs] = std::ranges::mismatch(timelines_, followed.timelines_);
  if (ours == timelines_.end() || theirs == followed.timelines_.end()) return std::nullopt;
  const Lsn start = ours == timelines_.begin() ? 0 : std::prev(ours)->end;
  const Lsn fork = ours->id == theirs->id ? std::min(ours->end, theirs->end) : start;
  return fork < position ? std::optional(fork) : std::nullopt;
}

TimelineWatch::TimelineWatch(std::unique_ptr<Connection> session) : session_(std::move(session)) {
  read();
}

bool TimelineWatch::refresh() {
  if (!session_ || history_.ends_on(session_->execute("IDENTIFY_SYSTEM").text(0, 1))) return false;
  read();
  return true;
}

/// The role is read first, so that a promotion between the two queries is not missed.
void TimelineWatch::read() {
  const bool is_standby = session_->execute("SELECT pg_is_in_recovery()").text(0, 0) == "t";
  history_ = TimelineHistory::read(*session_);
  if (!is_standby) session_.reset();
}

}  // namespace skippr::postgres::source

#include "sources/postgres/cursor_floor.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/sleep.h"
#include "base/text.h"

namespace skippr::postgres::source {
namespace {

using OpenTransactions = std::set<std::string>;

/// Long enough for ordinary transactions to end.
constexpr int kWaits = 20;
constexpr std::chrono::milliseconds kWait{50};

/// Unlike most of pg_stat_activity, these are visible to every user. Autovacuum has no user. A
/// standby knows the primary's transactions only by their ids.
constexpr const char* kOpenTransactions = R"(
  SELECT pid || '/' || virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock' AND pid <> pg_backend_pid() AND
        datname = current_database() AND usesysid IS NOT NULL AND NOT pg_is_in_recovery()
  UNION ALL SELECT 'prepared' FROM pg_prepared_xacts WHERE database = current_database()
  UNION ALL
  SELECT id::text
  FROM pg_current_snapshot() AS s,
       generate_series(pg_snapshot_xmin(s)::text::bigint, pg_snapshot_xmax(s)::text::bigint - 1) id
  WHERE pg_is_in_recovery() AND pg_xact_status(id::text::xid8) = 'in progress')";

OpenTransactions read_open(Connection& session) {
  const Result found = session.execute(kOpenTransactions);
  OpenTransactions open;
  for (int row = 0; row < found.rows(); ++row) open.emplace(found.text(row, 0));
  return open;
}

/// A prepared transaction may be any that was open before.
bool have_ended(const OpenTransactions& earlier, const OpenTransactions& open) {
  return !open.contains("prepared") &&
         std::ranges::none_of(earlier, [&](const std::string& one) { return open.contains(one); });
}

}  // namespace

void Floor::raise(const std::string& highest, Connection& session, const std::stop_token& stop) {
  if (highest.empty() && candidate.empty()) return;
  const OpenTransactions before = read_open(session);
  OpenTransactions after = before;
  for (int wait = 0; wait < kWaits && !have_ended(before, after); ++wait) {
    sleep_unless_stopped(kWait, stop);
    after = read_open(session);
  }
  const std::vector<std::string> earlier = split(awaited, ' ');
  if (!candidate.empty() && have_ended(OpenTransactions(earlier.begin(), earlier.end()), after)) {
    value = std::exchange(candidate, {});
  }
  if (highest.empty() || !candidate.empty()) return;
  if (have_ended(before, after)) {
    value = highest;
  } else {
    candidate = highest;
    awaited = fmt::to_string(fmt::join(before, " "));
  }
}

}  // namespace skippr::postgres::source

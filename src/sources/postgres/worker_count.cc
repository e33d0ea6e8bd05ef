#include "sources/postgres/worker_count.h"

#include <algorithm>
#include <cstdint>

#include "io/thread_pool.h"

namespace skippr::postgres::source {
namespace {

/// One core converts and encodes about as many rows as one of the server's sessions sends. A pooler
/// does not say how many connections it has to spare.
int usual_connections(Connection& session) {
  return session.is_pooled() ? 1 : std::clamp(ThreadPool(0).size(), 2, 4);
}

/// A limit of -1 is none, and least() ignores nulls.
constexpr const char* kReadRoom = R"(
  SELECT has_function_privilege('pg_export_snapshot()', 'EXECUTE'),
         current_setting('max_connections')::bigint *
           current_setting('max_locks_per_transaction')::int,
         least(current_setting('max_connections')::int - count(*) -
                 current_setting('superuser_reserved_connections')::int,
               (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user) -
                 count(*) FILTER (WHERE usename = session_user),
               (SELECT nullif(datconnlimit, -1) FROM pg_database
                WHERE datname = current_database()) -
                 count(*) FILTER (WHERE datname = current_database()))
  FROM pg_stat_activity WHERE datid IS NOT NULL)";

/// For sessions that each take these many locks.
std::int64_t room_for_workers(Connection& session, std::int64_t locks) {
  session.execute("SAVEPOINT room");
  std::int64_t room = 0;
  try {
    if (const Result found = session.execute(kReadRoom); flag_at(found, 0, 0)) {
      room = std::min(number_at<std::int64_t>(found, 0, 1) / locks,
                      number_at<std::int64_t>(found, 0, 2)) /
             2;
    }
  } catch (const Refusal& refusal) {
    // Some servers hide their activity.
    if (refusal.kind() == ErrorKind::kRetryable) throw;
    session.execute("ROLLBACK TO room");
  }
  session.execute("RELEASE room");
  return room;
}

}  // namespace

int count_workers(const Settings& settings, Connection& session, std::span<const Scan> scans) {
  std::int64_t pieces = 0;
  std::int64_t bytes = 0;
  std::int64_t locks = 0;
  for (const Scan& scan : scans) {
    if (!scan.is_shared) continue;
    pieces += scan.pieces;
    bytes += scan.bytes;
    locks += scan.locks;
  }
  if (bytes <= kPieceBytes) return 0;
  const int wanted = settings.copy_connections.value_or(usual_connections(session));
  if (wanted == 1) return 0;
  return static_cast<int>(
      std::min({std::int64_t{wanted}, pieces, room_for_workers(session, locks)}));
}

}  // namespace skippr::postgres::source

#include "sources/postgres/slot.h"

#include <chrono>

#include <fmt/format.h>

#include "base/random.h"
#include "base/sleep.h"
#include "schema/names.h"

namespace skippr::postgres::source {
namespace {

constexpr int kTries = 200;
constexpr std::chrono::milliseconds kRetryWait{50};

constexpr const char* kDescribeSlot = R"(
  SELECT coalesce(confirmed_flush_lsn, '0/0'),
         wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
         plugin = 'pgoutput' AND database = current_database()
  FROM pg_replication_slots s WHERE slot_name = $1)";

/// The server takes a moment to notice that a slot's last reader has gone.
void execute_when_free(Connection& session, const std::string& sql, const std::stop_token& stop) {
  for (int attempt = 1;; ++attempt) {
    try {
      session.execute(sql);
      return;
    } catch (const Refusal& refusal) {
      if (refusal.sqlstate() != "55006") throw;
      if (attempt == kTries) {
        throw Error(ErrorKind::kRetryable, refusal.message(),
                    "Stop whatever else reads that slot, or set another replication_slot_name.");
      }
    }
    sleep_unless_stopped(kRetryWait, stop);
  }
}

StartingPoint create(Connection& session, const std::string& name, std::string_view kind) {
  const Result made =
      session.execute(fmt::format("CREATE_REPLICATION_SLOT {} {}", quote_identifier(name), kind));
  return {parse_lsn(made.text(0, 1)), std::string(made.text(0, 2))};
}

/// From version 17, standbys can keep copies of a primary's slot, so that it outlives a failover.
bool can_fail_over(Connection& session) {
  return session.server_version() >= 170000 &&
         !flag_at(session.execute("SELECT pg_is_in_recovery()"), 0, 0);
}

}  // namespace

std::optional<Slot> read_slot(Connection& session, const std::string& name) {
  const Result found = session.execute(kDescribeSlot, {name});
  if (found.rows() == 0) return std::nullopt;
  return Slot{parse_lsn(found.text(0, 0)), flag_at(found, 0, 1), flag_at(found, 0, 2)};
}

StartingPoint create_slot(Connection& session, const std::string& name) {
  return create(session, name,
                can_fail_over(session) ? "LOGICAL pgoutput (SNAPSHOT 'export', FAILOVER)"
                                       : "LOGICAL pgoutput EXPORT_SNAPSHOT");
}

StartingPoint create_temporary_slot(Connection& session) {
  return create(session, fmt::format("skippr_copy_{:016x}", random_bits()),
                "TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT");
}

void start_replication(Connection& session, const Settings& settings, Lsn from) {
  execute_when_free(
      session,
      fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})",
                  quote_identifier(settings.slot), format_lsn(from),
                  quote_literal(quote_identifier(settings.publication))),
      settings.stop);
}

void drop_slot(Connection& session, const std::string& name, const std::stop_token& stop) {
  execute_when_free(session,
                    fmt::format("SELECT pg_drop_replication_slot(slot_name) FROM "
                                "pg_replication_slots WHERE slot_name = {} AND "
                                "database = current_database()",
                                quote_literal(name)),
                    stop);
}

}  // namespace skippr::postgres::source

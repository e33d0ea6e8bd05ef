#include "sources/postgres/session.h"

namespace skippr::postgres::source {
namespace {

constexpr int kOldestServer = 130000;

/// Older servers lack some of these. The keepalives free a slot whose reader has vanished, which
/// leaves wal_sender_timeout time for a slow delivery.
constexpr const char* kPrepareSession = R"(
  SELECT set_config(name, value, false)
  FROM (VALUES ('DateStyle', 'ISO, YMD'), ('TimeZone', 'UTC'), ('IntervalStyle', 'postgres'),
               ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('array_nulls', 'on'),
               ('statement_timeout', '0'), ('transaction_timeout', '0'), ('jit', 'off'),
               ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
               ('wal_sender_timeout', '15min'), ('tcp_keepalives_idle', '60'),
               ('tcp_keepalives_interval', '10')) AS wanted(name, value)
  WHERE current_setting(name, true) IS NOT NULL)";

}  // namespace

std::unique_ptr<Connection> open_session(const Settings& settings, Protocol protocol) {
  Endpoint endpoint = settings.endpoint;
  endpoint.keywords["replication"] = protocol == Protocol::kReplication ? "database" : "false";
  auto session = std::make_unique<Connection>(endpoint, settings.stop);
  if (session->server_version() < kOldestServer) {
    throw Error(ErrorKind::kConfig, "the Postgres source needs PostgreSQL 13 or later",
                "Upgrade the server, or export its tables to files.");
  }
  session->execute(kPrepareSession);
  // A copy that row security would thin out must fail instead.
  session->execute("SET row_security = off");
  return session;
}

}  // namespace skippr::postgres::source

#include "sources/postgres/session.h"

namespace skippr::postgres::source {
namespace {

constexpr int kOldestServer = 130000;

/// `lc_monetary` stays as it is, since it says what the digits of a `money` mean.
Parameters for_statements(int server_version) {
  Parameters parameters = {{"DateStyle", "ISO, YMD"},
                           {"TimeZone", "UTC"},
                           {"IntervalStyle", "postgres"},
                           {"extra_float_digits", "3"},
                           {"bytea_output", "hex"},
                           {"array_nulls", "on"},
                           {"jit", "off"},
                           // A copy that row security would thin out must fail instead.
                           {"row_security", "off"},
                           {"statement_timeout", "0"},
                           {"idle_in_transaction_session_timeout", "0"}};
  if (server_version >= 170000) parameters["transaction_timeout"] = "0";
  return parameters;
}

/// These act between transactions too. The keepalives free a slot whose reader has vanished, which
/// leaves wal_sender_timeout time for a slow delivery.
Parameters for_session(int server_version) {
  Parameters parameters = {{"wal_sender_timeout", "15min"},
                           {"tcp_keepalives_idle", "60"},
                           {"tcp_keepalives_interval", "10"}};
  if (server_version >= 140000) parameters["idle_session_timeout"] = "0";
  return parameters;
}

}  // namespace

std::unique_ptr<Connection> open_session(const Settings& settings, Protocol protocol) {
  Endpoint endpoint = settings.endpoint;
  endpoint.keywords["replication"] = protocol == Protocol::kReplication ? "database" : "";
  auto session = std::make_unique<Connection>(endpoint, settings.stop);
  const int version = session->server_version();
  if (version < kOldestServer) {
    throw Error(ErrorKind::kConfig, "the Postgres source needs PostgreSQL 13 or later",
                "Upgrade the server, or export its tables to files.");
  }
  if (protocol == Protocol::kReplication) {
    // No pooler shares a replication session.
    session->set(for_statements(version));
    session->set(for_session(version));
  } else {
    session->set_local(for_statements(version));
    if (!session->is_pooled()) session->set(for_session(version));
  }
  return session;
}

void import_snapshot(Connection& session, const std::string& exported) {
  session.execute("SET TRANSACTION SNAPSHOT " + quote_literal(exported));
}

}  // namespace skippr::postgres::source

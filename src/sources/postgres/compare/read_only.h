#pragma once

#include "sources/postgres/session.h"

namespace skippr::postgres::source {

/// A transaction for a comparison. It sees every row or fails, prints values one way, and takes its
/// snapshot at its first query. Its settings end with it, so they hold behind a pooler too.
class ReadOnlyTransaction {
 public:
  explicit ReadOnlyTransaction(Connection& session) : transaction_(session, kOneSnapshot) {
    session.execute(R"(
      SET LOCAL row_security = off; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL TimeZone = 'UTC';
      SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL jit = off;
      SET LOCAL bytea_output = hex; SET LOCAL array_nulls = on; SET LOCAL statement_timeout = 0;
      SET LOCAL idle_in_transaction_session_timeout = 0)");
    constexpr int kFirstWithTransactionTimeout = 170000;
    if (session.server_version() >= kFirstWithTransactionTimeout) {
      session.execute("SET LOCAL transaction_timeout = 0");
    }
  }

 private:
  Transaction transaction_;
};

}  // namespace skippr::postgres::source

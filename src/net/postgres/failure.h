#pragma once

#include "base/error.h"
#include "net/postgres/connection.h"

namespace skippr::postgres {

/// A failed result, with a kind and a hint that follow from its SQLSTATE.
Refusal refusal_of(const pg_result* result);

/// Why `handle` could not connect.
Error connection_failure(pg_conn* handle);

/// libpq's last message, on one line.
std::string last_message(const pg_conn* handle);

}  // namespace skippr::postgres

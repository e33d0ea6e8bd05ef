#pragma once

#include <span>

#include "sources/postgres/scans.h"

namespace skippr::postgres::source {

/// How many more sessions to open for these scans, which may be none. They take at most half of the
/// connections that are free and of the server's room for locks, so that its other clients and a
/// sink are not turned away. `session` must be in a transaction.
int count_workers(const Settings& settings, Connection& session, std::span<const Scan> scans);

}  // namespace skippr::postgres::source

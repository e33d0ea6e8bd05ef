#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>

#include "net/postgres/connection.h"
#include "sinks/sql/database.h"

namespace skippr::postgres {

/// Postgres allows 1,600, and a scratch table has two more than its target.
inline constexpr std::size_t kMaxColumns = 1598;

struct Target {
  Endpoint endpoint;
  std::string schema;
  bool copies_csv = false;
};

std::unique_ptr<warehouse::Database> open_database(const Target& target, std::stop_token stop);

/// What a table or a column is called there.
std::string real_name(const std::string& name);

}  // namespace skippr::postgres

#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "connector/warehouse/database.h"
#include "io/postgres/connection.h"

namespace skippr::postgres {

struct Target {
  Endpoint endpoint;
  std::string schema;
  bool copies_csv = false;
};

std::unique_ptr<warehouse::Database> open_database(const Target& target, std::stop_token stop);

}  // namespace skippr::postgres

#pragma once

#include <cstdint>
#include <filesystem>

#include "config/config.h"
#include "simulation/model.h"
#include "sql/database.h"

namespace skippr::simulation {

enum class Scope : std::uint8_t {
  kCommitted,  ///< What the sinks have, and what the WAL still owes them.
  kDelivered,  ///< Only what the sinks have. With no sink, that is the WAL.
};

/// Reads a Project's tables as a user would: with SQL, and from the folders of a File sink.
class Reader {
 public:
  Reader();

  Contents read(const Config& config, Scope scope);

 private:
  /// One serves for every read, since to start one costs as much as a whole trial.
  sql::Database database_{{.threads = 1}, {}};
};

}  // namespace skippr::simulation

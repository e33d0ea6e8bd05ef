#pragma once

// Deadletters are rows of a table of their own, so they commit and are delivered like any others.

#include <string>
#include <string_view>
#include <vector>

#include "schema/schema.h"

namespace skippr {

struct WalState;

/// "_dl_<pipeline>". No namespace starts with an underscore.
std::string deadletter_table(std::string_view pipeline);
bool is_deadletter_table(std::string_view table);

/// The names of all other tables.
std::vector<std::string> data_tables(const WalState& wal);

/// The documented columns, then `replay_context`: what it takes to decode `record` again.
Schema deadletter_schema();

/// The schema of `table` that sinks and users see: without the columns that only the WAL needs.
Schema visible_schema(std::string_view table, Schema schema);

}  // namespace skippr

#pragma once

#include "connector/sink.h"
#include "sinks/sql/table.h"

namespace skippr::warehouse {

/// Does what Sink::alter() promises, and ends the turn.
void alter_table(Table& table, const AlterRequest& request);

}  // namespace skippr::warehouse

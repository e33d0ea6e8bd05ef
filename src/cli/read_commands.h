#pragma once

// The commands that only read. They need no lease, so they work while a sync runs.

#include <optional>
#include <string>

#include "cli/invocation.h"
#include "cli/result_writer.h"

namespace skippr::cli {

void show_df(Invocation& invocation, const std::optional<std::string>& name, ResultFormat format);

/// Without `sql` it reads statements from standard input, and returns whether all of them worked.
bool run_query(Invocation& invocation, const std::optional<std::string>& sql, ResultFormat format);

void show_schema(Invocation& invocation);

}  // namespace skippr::cli

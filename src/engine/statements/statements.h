#pragma once

#include <memory>
#include <span>
#include <string>

#include "engine/pipeline.h"
#include "sql/result.h"
#include "sql/statement.h"

namespace skippr {

/// Runs each statement in turn, on one of `pipelines`, and returns what the last has to say. One
/// that fails stops the rest, and leaves the earlier ones done.
std::unique_ptr<sql::Result> run_statements(std::span<const sql::Statement> statements,
                                            const Config& config,
                                            std::span<const std::string> pipelines,
                                            const Runtime& runtime);

}  // namespace skippr

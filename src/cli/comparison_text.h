// What `verify --source` prints of each table: indented lines that are safe on a terminal.
#pragma once

#include <string>

#include "engine/inspect/compare/compared_table.h"

namespace skippr::cli {

std::string describe_comparison(const ComparedTable& table);

/// `table` is as it was before its repair.
std::string describe_repair(const ComparedTable& table);

}  // namespace skippr::cli

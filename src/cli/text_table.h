#pragma once

#include "sql/result.h"

namespace skippr::cli {

/// Writes `result` to standard output as aligned columns. On a terminal it shows the first rows
/// and the columns that fit, and says what it left out; anywhere else it shows everything.
void write_table(sql::Result& result);

}  // namespace skippr::cli

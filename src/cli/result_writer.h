#pragma once

#include <cstdint>

#include "sql/result.h"

namespace skippr::cli {

enum class ResultFormat : std::uint8_t { kTable, kPlain, kJsonLines, kCsv, kParquet, kArrow };

/// Streams all of `result` to standard output.
void write_result(sql::Result& result, ResultFormat format);

}  // namespace skippr::cli

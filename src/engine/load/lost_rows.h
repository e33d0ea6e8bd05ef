#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/pipeline.h"

namespace skippr {

/// How many rows of `table`, whose schema is `before`, are not among `segments`, whose schema is
/// `after`. Where a table merges, rows are known by their keys, and a delete accounts for its key.
/// Otherwise they are known by the columns that have kept their types. Nothing if the sink cannot
/// be read, or there are no such columns.
std::optional<std::int64_t> count_lost_rows(const Pipeline& pipeline, const std::string& table,
                                            const Schema& before, const Schema& after,
                                            std::span<const Segment> segments);

}  // namespace skippr

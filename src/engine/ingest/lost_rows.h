#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/pipeline.h"

namespace skippr {

/// How many rows of `table`, whose schema is `before`, are not among `segments`, whose schema is
/// `after`. If the table has merged, rows are known by their keys, and a delete accounts for its
/// key. Otherwise they are known by all their values. Nothing if they cannot be read or compared.
std::optional<std::int64_t> count_lost_rows(const Pipeline& pipeline, const std::string& table,
                                            const Schema& before, const Schema& after,
                                            std::span<const Segment> segments);

}  // namespace skippr

// What a run of files tells the user of outcomes that are right, but may not be what was meant.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>

#include "engine/files/inventory.h"

namespace skippr {

/// Says that a file which cannot be read holds up the replacement of FileReplacement::group.
void warn_of_held_replacement(std::string_view group, const Logger& log);

/// Names the files with these `ids`, which have lost rows to other files' partitions.
void warn_of_displaced(const std::set<std::int64_t>& ids, const Inventory& inventory,
                       const Logger& log);

/// Names files that have just been read to the same `positions` as another that is there too.
void warn_of_twins(const Inventory& inventory, const SourcePositions& positions, const Logger& log);

/// Names the tables that have just got rows without the columns of their `key=value` folders.
void warn_of_omitted_path_fields(const Inventory& inventory, const Pipeline& pipeline);

}  // namespace skippr

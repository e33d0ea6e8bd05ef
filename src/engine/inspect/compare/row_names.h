#pragma once

#include <vector>

#include "engine/inspect/compare/paired_table.h"

namespace skippr {

/// Reads both sides again, to tell the values of some `wrong` keys and the columns that differ.
std::vector<NamedRow> name_rows(PairedTable& pair, const KeyHashes& wrong);

}  // namespace skippr

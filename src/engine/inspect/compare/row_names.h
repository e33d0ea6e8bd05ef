#pragma once

#include <vector>

#include "engine/inspect/compare/paired_table.h"

namespace skippr {

/// Reads some `wrong` rows again, to tell the values of their keys and the columns that differ.
std::vector<NamedRow> name_rows(PairedTable& pair, WrongRows wrong);

}  // namespace skippr

// Keeps a copy that lies beside its original from doubling rows.
#pragma once

#include <stop_token>

#include "engine/files/inventory.h"

namespace skippr {

/// Takes each new file out of `inventory` that is a copy of another by both name and content, and
/// adds it to the refusals, or to the files that wait. Only files whose names pair up are opened.
void withhold_copies(const Pipeline& pipeline, Inventory& inventory, const std::stop_token& stop);

}  // namespace skippr

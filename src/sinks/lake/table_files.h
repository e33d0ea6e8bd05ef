#pragma once

#include <vector>

#include "iceberg/table.h"

namespace skippr {

/// The live data files, oldest first as far as our own names tell. Throws kConfig unless we can
/// read them all.
std::vector<iceberg::DataFile> readable_files(const iceberg::Table& table);

}  // namespace skippr

#pragma once

#include <filesystem>
#include <memory>

#include "iceberg/catalog.h"
#include "io/disk.h"
#include "store/object_store.h"

namespace skippr::iceberg {

/// A catalog that is only files, as Java's HadoopCatalog lays them out: a table's current version
/// is the highest `{warehouse}/{namespace}/{table}/metadata/v{N}.metadata.json`. The file system
/// must have hard links. `store` and `disk` must outlive the catalog.
std::unique_ptr<Catalog> make_file_catalog(std::filesystem::path warehouse, ObjectStore& store,
                                           Disk& disk);

}  // namespace skippr::iceberg

#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "iceberg/catalog.h"
#include "io/disk.h"
#include "store/object_store.h"

namespace skippr::iceberg {

/// A catalog in the layout of pyiceberg's SqlCatalog and Java's JdbcCatalog, whose users must give
/// the same `catalog_name`. The file and its folders are created by the first commit, never by a
/// load. `store` holds the metadata files; it and `disk` must outlive the catalog.
std::unique_ptr<Catalog> make_sqlite_catalog(std::filesystem::path file, std::string catalog_name,
                                             ObjectStore& store, Disk& disk);

}  // namespace skippr::iceberg

#pragma once

#include <filesystem>
#include <memory>

#include "iceberg/catalog.h"
#include "io/disk.h"

namespace skippr {

/// A local warehouse may have either of two catalogs, and unless `catalog` is set, `region` decides
/// which. Under the other, its tables would seem to be gone. So each leaves a file in the
/// warehouse: SQLite its database, and DynamoDB a note.
struct CatalogChoice {
  std::filesystem::path sqlite_file;
  std::filesystem::path dynamodb_note;
  bool is_sqlite = false;
  bool is_explicit = false;
};

/// `catalog`, but an implicit choice is refused if the other's file is there. `disk` must outlive
/// the result.
std::unique_ptr<iceberg::Catalog> hold_to_choice(std::unique_ptr<iceberg::Catalog> catalog,
                                                 CatalogChoice choice, Disk& disk);

}  // namespace skippr

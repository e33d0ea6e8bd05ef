#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/log.h"
#include "connector/sink.h"
#include "iceberg/catalog.h"
#include "io/object_store.h"

namespace skippr {

/// One namespace of an Iceberg catalog, and where its files go.
struct Lake {
  std::unique_ptr<ObjectStore> store;
  std::unique_ptr<iceberg::Catalog> catalog;
  std::string space;
  /// The URI below which each new table gets a folder.
  std::string location;
  std::vector<std::filesystem::path> local_paths;
};

/// Delivers to Iceberg tables, whichever catalog and store hold them.
std::unique_ptr<Sink> make_lake_sink(Lake lake, Logger log);

}  // namespace skippr

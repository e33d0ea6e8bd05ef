#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "iceberg/catalog.h"
#include "store/object_store.h"

namespace skippr::iceberg {

/// The AWS Glue Data Catalog, in which a namespace is a database. An empty `catalog_id` is the
/// caller's own account, and an empty `region` is up to the environment. `store` holds the metadata
/// files, and must outlive the catalog.
std::unique_ptr<Catalog> make_glue_catalog(std::string catalog_id, std::string region,
                                           ObjectStore& store, std::stop_token stop);

}  // namespace skippr::iceberg

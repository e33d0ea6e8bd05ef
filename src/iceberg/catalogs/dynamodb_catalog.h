#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "iceberg/catalog.h"
#include "store/object_store.h"

namespace skippr::iceberg {

/// A catalog in a DynamoDB table, which the first commit creates if need be, in the layout of
/// Java's and pyiceberg's DynamoDbCatalog. A table with other keys serves too, if they are strings,
/// but only for us; its other items are left alone. An empty `region` is up to the environment.
/// `store` holds the metadata files, and must outlive the catalog.
std::unique_ptr<Catalog> make_dynamodb_catalog(std::string table, std::string region,
                                               ObjectStore& store, std::stop_token stop);

}  // namespace skippr::iceberg

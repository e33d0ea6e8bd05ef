#pragma once

#include <memory>
#include <stop_token>

#include "iceberg/catalog.h"
#include "iceberg/catalogs/rest_session.h"

namespace skippr::iceberg {

/// A catalog that speaks Iceberg's REST protocol. It lays out its own tables.
std::unique_ptr<Catalog> make_rest_catalog(RestAddress address, std::stop_token stop);

}  // namespace skippr::iceberg

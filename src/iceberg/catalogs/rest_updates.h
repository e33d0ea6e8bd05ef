#pragma once

#include <nlohmann/json_fwd.hpp>

#include "iceberg/metadata.h"

namespace skippr::iceberg {

/// The `requirements` and `updates` with which a REST catalog turns `base` into `next`. They
/// require all of `base` that the protocol can name, which is everything but its properties and
/// its older snapshots.
nlohmann::json commit_request(const TableMetadata& base, const TableMetadata& next);

}  // namespace skippr::iceberg

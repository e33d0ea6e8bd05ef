#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include "iceberg/schema.h"

namespace skippr::iceberg {

nlohmann::json schema_to_json(const Schema& schema);
Schema schema_from_json(nlohmann::json json);

/// schema_to_json(), as text.
std::string encode_schema(const Schema& schema);

}  // namespace skippr::iceberg

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "iceberg/schema.h"

namespace skippr::iceberg {

// Shorthand for this module's tests.

inline Field optional_field(std::int32_t id, std::string name, std::string_view type,
                            std::vector<Field> children = {}) {
  return {
      .id = id, .name = std::move(name), .type = parse_type(type), .children = std::move(children)};
}

inline Field required_field(std::int32_t id, std::string name, std::string_view type) {
  return {.id = id, .name = std::move(name), .type = parse_type(type), .required = true};
}

}  // namespace skippr::iceberg

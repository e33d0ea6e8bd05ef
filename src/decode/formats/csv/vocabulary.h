// Words by which a row of names or of units can be known.
#pragma once

#include <string_view>

namespace skippr {

/// As `country`, `Product Name` and `sample_id` are.
bool is_usual_name(std::string_view cell);

/// As `kg`, `(m/s)`, `°C` and `%` are, but not `5 kg` or `n.a.`.
bool is_unit(std::string_view cell);

}  // namespace skippr

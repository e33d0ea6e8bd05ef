#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "config/place.h"

namespace skippr {

/// Whether `name` is letters, digits and underscores, and starts with no digit.
bool is_variable_name(std::string_view name);

/// `text` with each `${NAME}` replaced by `value_of(NAME)`, and each `$${` by `${`. Any other `${`
/// is an error at `place`.
std::string expand_references(std::string_view text, const Place& place,
                              const std::function<std::string(const std::string&)>& value_of);

/// What expand_references() turns back into `text`.
std::string escape_references(std::string_view text);

/// Whether `text` depends on the environment. Throws as expand_references() does.
bool has_reference(std::string_view text, const Place& place);

/// Whether `text` is one `${NAME}` and nothing else.
bool is_reference(std::string_view text);

}  // namespace skippr

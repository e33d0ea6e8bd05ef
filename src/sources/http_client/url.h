#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/http/client.h"

namespace skippr::http_client {

/// Where `reference` leads from `base`. Nothing unless that is an http or https URL.
std::optional<std::string> resolve(const std::string& base, const std::string& reference);

/// Whether two well-formed URLs have the same scheme, host and port.
bool is_same_origin(const std::string& a, const std::string& b);

/// `url` with this query parameter in place of any of the same name.
std::string with_parameter(std::string_view url, std::string_view name, std::string_view value);

/// Without the user, password, query and fragment. `url` need not be well-formed.
std::string without_secrets(std::string_view url);

/// The target of the first link with rel="next" in any Link header (RFC 8288).
std::optional<std::string> next_link(const http::Headers& headers);

}  // namespace skippr::http_client

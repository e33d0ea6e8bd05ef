#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/http/client.h"

namespace skippr::http_client {

/// Where `reference` leads from `base`. Nothing unless that is an http or https URL.
std::optional<std::string> resolve(const std::string& base, const std::string& reference);

/// Whether two well-formed URLs have the same scheme, host and port.
bool is_same_origin(const std::string& a, const std::string& b);

/// `target`, unless that leads from https to plain http. Servers behind a proxy write their own
/// address so, and get it back with https. Any other such target gives nothing.
std::optional<std::string> keep_encrypted(const std::string& from, std::string target);

/// `url` with this query parameter in place of any of the same name.
std::string with_parameter(std::string_view url, std::string_view name, std::string_view value);

/// Without the user, password, query and fragment. `url` need not be well-formed.
std::string without_secrets(std::string_view url);

/// The user and password, and the values of the query's parameters that are named like a secret.
std::vector<std::string> credentials_in(std::string_view url);

/// The target of the first link with rel="next" in any Link header (RFC 8288).
std::optional<std::string> next_link(const http::Headers& headers);

}  // namespace skippr::http_client

#pragma once

#include <optional>
#include <string>

namespace skippr {

/// The file of certificates that TLS clients should trust: the one that SSL_CERT_FILE names, or
/// else the system's. The path built into our OpenSSL exists only where it was built.
std::optional<std::string> find_ca_bundle();

}  // namespace skippr

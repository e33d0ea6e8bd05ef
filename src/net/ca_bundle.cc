#include "net/ca_bundle.h"

#include <cstdlib>

#include <unistd.h>

namespace skippr {

std::optional<std::string> find_ca_bundle() {
  if (const char* named = std::getenv("SSL_CERT_FILE"); named != nullptr && *named != '\0') {
    return named;
  }
  for (const char* file : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat, Amazon Linux
           "/etc/ssl/ca-bundle.pem",                             // SUSE
           "/etc/ssl/cert.pem",
       }) {
    if (::access(file, R_OK) == 0) return file;
  }
  return std::nullopt;
}

}  // namespace skippr

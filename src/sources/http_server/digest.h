#pragma once

#include <array>
#include <string_view>

#include <openssl/sha.h>

namespace skippr::http_server {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

inline Digest sha256(std::string_view text) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

}  // namespace skippr::http_server

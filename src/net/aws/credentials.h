#pragma once

#include <string>

namespace skippr::aws {

/// Never log or store these.
struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
};

}  // namespace skippr::aws

#pragma once

#include <string>

#include "iceberg/json.h"

namespace skippr::iceberg {

/// The string at a JSON pointer such as "/error/message" in a service's reply. Empty if there is
/// none.
inline std::string text_at(const Json& reply, const std::string& pointer) {
  const Json::json_pointer path(pointer);
  if (!reply.contains(path) || !reply.at(path).is_string()) return "";
  return reply.at(path).get<std::string>();
}

/// A discarded value, in which text_at() finds nothing, if `body` is not JSON.
inline Json parse_reply(const std::string& body) {
  return Json::parse(body, nullptr, /*allow_exceptions=*/false);
}

}  // namespace skippr::iceberg

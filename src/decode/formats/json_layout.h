// What one JSON document suggests about the settings that would read its like.
#pragma once

#include <string>

#include "decode/formats/chunk.h"

namespace skippr {

struct JsonLayout {
  /// For `record_field_path`. Empty unless the document is an envelope: it has one array of
  /// objects, or DynamoDB's `Item`, and beside that only what describes a response, such as a
  /// count.
  std::string record_path;
  JsonTypes types = JsonTypes::kPlain;
};

/// `document` is as parse_chunk() gives it.
JsonLayout guess_json_layout(const Node& document);

}  // namespace skippr

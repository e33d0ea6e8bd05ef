// JSON that spells out the types of its values.
#pragma once

#include <string_view>

#include "decode/formats/chunk.h"

namespace skippr {

/// `record` with each value that `types` wraps in an object as that value itself. A wrapper that is
/// unknown or malformed stays as it is. The result is on `tape`, and needs `record`'s text.
const Node& apply_json_types(const Node& record, JsonTypes types, Tape& tape);
const Node& apply_json_types(const Node&&, JsonTypes, Tape&) = delete;

// Each of these adds the value that `object` stands for, or returns false and adds nothing.

bool add_mongodb_value(const Node& object, std::string_view key, Tape& tape);
bool add_dynamodb_value(const Node& object, std::string_view key, Tape& tape);

}  // namespace skippr

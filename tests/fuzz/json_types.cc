// The input is a JSON record, which may have MongoDB's or DynamoDB's wrappers.

#include "decode/formats/json_types.h"

#include "decode/formats/json_layout.h"
#include "decode/input/encoding.h"
#include "decode/json_text.h"
#include "decode/values/render.h"
#include "support/fuzz.h"

namespace skippr::fuzz {

void check_input(std::string_view input) {
  visit_json(input, [&](const Node& record) {
    guess_json_layout(record);
    for (const JsonTypes types : {JsonTypes::kMongodb, JsonTypes::kDynamodb, JsonTypes::kCells}) {
      Tape tape;
      const Node& typed = apply_json_types(record, types, tape);
      require(typed.size <= record.size, "unwrapping adds no value");
      require(is_utf8(to_json(typed)), "a deadletter can hold the record");
      if (types != JsonTypes::kCells) continue;
      require_same(to_json(typed), to_json(record), "cells keep their text");
    }
  });
}

}  // namespace skippr::fuzz

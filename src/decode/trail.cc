#include "decode/trail.h"

#include <algorithm>
#include <utility>

#include "decode/values/convert.h"

namespace skippr {

const Node* find_value(const Node& record, const Trail& trail) {
  if (trail.empty()) return nullptr;
  const Node* value = &record;
  for (const Field* field : trail) {
    if (value->kind() != Kind::kStruct) return nullptr;
    for (const Node& member : Children(*std::exchange(value, nullptr))) {
      if (std::ranges::contains(field->keys, member.key)) value = &member;
    }
    if (value == nullptr) return nullptr;
  }
  const bool reads_as_null = trail.back()->type.kind != Kind::kString && is_blank(*value);
  return value->is_null() || reads_as_null ? nullptr : value;
}

}  // namespace skippr

#include "decode/values/node.h"

#include <algorithm>

namespace skippr {
namespace {

/// The members whose key comes again later, in order.
std::vector<const Node*> superseded_members(const Node& object) {
  std::vector<const Node*> members;
  for (const Node& member : Children(object)) members.push_back(&member);
  std::ranges::sort(members, {}, [](const Node* m) { return std::pair(m->key, m); });
  std::vector<const Node*> superseded;
  for (std::size_t index = 1; index < members.size(); ++index) {
    if (members[index - 1]->key == members[index]->key) superseded.push_back(members[index - 1]);
  }
  std::ranges::sort(superseded);
  return superseded;
}

bool repeats_a_key(const Node& node) {
  // Comparing every pair needs no memory, which makes it the quicker way for a small object.
  constexpr std::uint32_t kSmall = 64;
  if (node.kind() != Kind::kStruct) return false;
  if (node.size > kSmall) return !superseded_members(node).empty();
  for (const Node& member : Children(node)) {
    for (const Node* earlier = &node + 1; earlier != &member; earlier += earlier->size) {
      if (earlier->key == member.key) return true;
    }
  }
  return false;
}

void copy_last_keys(const Node& node, Tape& tape) {
  if (node.size == 1) {
    tape.copy(node, node.key);
    return;
  }
  std::vector<const Node*> superseded;
  if (node.kind() == Kind::kStruct) superseded = superseded_members(node);
  const std::size_t container = tape.open(node.key, node.kind());
  for (const Node& child : Children(node)) {
    if (!std::ranges::binary_search(superseded, &child)) copy_last_keys(child, tape);
  }
  tape.close(container);
}

}  // namespace

const Node& without_repeated_keys(const Node& record, Tape& tape) {
  if (std::none_of(&record, &record + record.size, repeats_a_key)) return record;
  tape.clear();
  copy_last_keys(record, tape);
  return tape.root();
}

}  // namespace skippr

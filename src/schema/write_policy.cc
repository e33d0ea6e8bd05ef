#include "schema/write_policy.h"

#include <algorithm>
#include <array>
#include <utility>

namespace skippr {
namespace {

/// In the order of WritePolicy.
constexpr auto kPolicyNames = std::to_array<std::string_view>(
    {"append", "merge_by_key", "replace_partition", "replace_table"});

void collect(const Field& parent, MergeKey& key) {
  for (const Field& field : parent.children) {
    collect(field, key);
    if (field.id == 0) continue;
    if (field.merge_part == MergePart::kKey) key.parts.push_back(field.id);
    if (field.merge_part == MergePart::kVersion) key.version = field.id;
    if (field.merge_part == MergePart::kMutation) key.mutation = field.id;
  }
}

}  // namespace

std::string_view name_of(WritePolicy policy) { return kPolicyNames.at(std::to_underlying(policy)); }

std::optional<WritePolicy> parse_write_policy(std::string_view name) {
  const auto* found = std::ranges::find(kPolicyNames, name);
  if (found == kPolicyNames.end()) return std::nullopt;
  return static_cast<WritePolicy>(found - kPolicyNames.begin());
}

std::vector<KeyPart> key_parts(const Field& parent) {
  std::vector<KeyPart> parts;
  for (const Field& field : parent.children) {
    if (field.merge_part == MergePart::kKey) parts.push_back({{field.name}, field.id});
    for (KeyPart& below : key_parts(field)) {
      below.path.insert(below.path.begin(), field.name);
      parts.push_back(std::move(below));
    }
  }
  return parts;
}

bool is_change_log(const Schema& schema) {
  return schema.root.child(change_column::kOrder) != nullptr;
}

bool has_merge_part(const Field& field) {
  return field.merge_part != MergePart::kNone ||
         std::ranges::any_of(field.children, has_merge_part);
}

std::optional<MergeKey> merge_key(const Schema& schema) {
  MergeKey key;
  collect(schema.root, key);
  if (key.parts.empty()) return std::nullopt;
  return key;
}

}  // namespace skippr

#include "decode/merge_rules.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "decode/trail.h"

namespace skippr {
namespace {

void unmark(Field& field) {
  field.merge_part = MergePart::kNone;
  for (Field& child : field.children) unmark(child);
}

void mark(Schema& schema, const Path& path, MergePart part, bool flattened) {
  Field* field = &schema.root;
  for (const Field* step : find_trail(schema, path, flattened)) field = field->child(step->name);
  if (field != &schema.root && !is_nested(field->type.kind)) field->merge_part = part;
}

std::string describe_key(const TableRules& rules) {
  std::vector<std::string> names;
  names.reserve(rules.primary_key.size());
  for (const Path& path : rules.primary_key) names.push_back(fmt::to_string(fmt::join(path, ".")));
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

void mark_merge_parts(Schema& schema, const TableRules& rules, bool flattened) {
  unmark(schema.root);
  if (rules.primary_key.empty()) return;
  if (!rules.version_field.empty()) {
    mark(schema, rules.version_field, MergePart::kVersion, flattened);
  }
  if (rules.has_mutations) {
    mark(schema, {std::string(change_column::kMutation)}, MergePart::kMutation, flattened);
  }
  for (const Path& path : rules.primary_key) mark(schema, path, MergePart::kKey, flattened);
}

void check_merge_unchanged(const Schema& stored, std::string_view table, const DecodeRules& rules) {
  const TableRules& table_rules = rules.for_table(table);
  if (table_rules.policy == WritePolicy::kReplaceTable) return;
  Schema marked = stored;
  mark_merge_parts(marked, table_rules, rules.transform.flatten);
  const MergeKey before = merge_key(stored).value_or(MergeKey());
  const MergeKey after = merge_key(marked).value_or(MergeKey());
  if (before.parts == after.parts && before.version == after.version &&
      before.parts.empty() == table_rules.primary_key.empty()) {
    return;
  }
  throw Error(ErrorKind::kConfig,
              fmt::format("{} has rows that were {}, which the config now contradicts", table,
                          before.parts.empty() ? "not merged by key"
                                               : "merged by a primary_key and a version_field"),
              "Put write_policy, primary_key and version_field back as they were, or load the "
              "source again under the new ones with `sync --full-refresh`.");
}

void KeyGuard::follow(const Schema& schema, const TableRules& rules, bool flattened) {
  if (rules.primary_key.empty()) return;
  rules_ = &rules;
  parts_.clear();
  for (const Path& path : rules.primary_key) parts_.push_back(find_trail(schema, path, flattened));
  if (!rules.version_field.empty()) version_ = find_trail(schema, rules.version_field, flattened);
}

std::optional<Failure> KeyGuard::check(const Node& record) const {
  const auto is_whole = [](const Node* value) {
    return value != nullptr && is_nested(value->kind());
  };
  bool has_key = false;
  for (const Trail& part : parts_) {
    const Node* value = find_value(record, part);
    has_key |= value != nullptr;
    if (!is_whole(value) || part.back()->type.kind == Kind::kJson) continue;
    return Failure{failure::kTypeMismatch,
                   fmt::format("{} is part of the primary_key, and cannot be an object or an array",
                               part.back()->name)};
  }
  if (is_whole(find_value(record, version_))) {
    return Failure{failure::kTypeMismatch,
                   fmt::format("{} is the version_field, and cannot be an object or an array",
                               version_.back()->name)};
  }
  if (has_key) return std::nullopt;
  return Failure{
      failure::kMissingKey,
      fmt::format("the record has no value for its primary_key, {}", describe_key(*rules_))};
}

}  // namespace skippr

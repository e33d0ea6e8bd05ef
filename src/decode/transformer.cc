#include "decode/transformer.h"

#include <algorithm>

#include "decode/values/numbers.h"
#include "decode/values/render.h"
#include "schema/names.h"

namespace skippr {
namespace {

/// Joins the keys of a flattened field. It becomes `_` in the column's name, yet keeps the key
/// apart from one that has a real `_` there, which would otherwise count as a repeat and be lost.
constexpr std::string_view kFlatSeparator = " › ";

void add_injected(const InjectedField& field, Tape& tape) {
  Node& node = tape.add(field.key);
  if (field.is_literal && read_number(field.value, node)) return;
  node.text = field.value;
  node.integer = field.value == "true" ? 1 : 0;
  node.type = {field.is_literal ? Kind::kBoolean : Kind::kString};
  node.form = field.is_literal ? Form::kLiteral : Form::kString;
}

}  // namespace

const std::string& Transformer::name_of(std::string_view key) {
  const auto known = column_names_.find(key);
  if (known != column_names_.end()) return known->second;
  return column_names_.emplace(key, column_name(key)).first->second;
}

/// How many steps of `path` the key stands for: none, one, or all if it has dots of its own.
std::size_t Transformer::steps_matched(std::string_view key, std::span<const std::string> path) {
  if (name_of(key) == path.front()) return 1;
  return key.contains('.') && std::ranges::equal(parse_path(key), path) ? path.size() : 0;
}

const Node* Transformer::find(const Node& object, std::span<const std::string> path) {
  if (path.empty()) return &object;
  if (object.kind() != Kind::kStruct) return nullptr;
  const Node* found = nullptr;
  for (const Node& member : Children(object)) {
    const std::size_t steps = steps_matched(member.key, path);
    if (const Node* below = steps > 0 ? find(member, path.subspan(steps)) : nullptr) found = below;
  }
  return found;
}

const std::string& Transformer::table_of(const Node& record, const Node& reshaped) {
  namespace_text_.clear();
  std::string scratch;
  for (const Path& path : rules_.namespace_fields) {
    const Node* value = find(record, path);
    if (value == nullptr) value = find(reshaped, path);
    if (value == nullptr || value->is_null() || is_nested(value->kind())) continue;
    namespace_text_.append(to_text(*value, scratch)).append(" ");
  }
  const auto known = table_names_.find(namespace_text_);
  if (known != table_names_.end()) return known->second;
  return table_names_.emplace(namespace_text_, table_name(namespace_text_)).first->second;
}

const Node& Transformer::rebuild(const Node& record) {
  tape_.clear();
  const std::size_t root = tape_.open({}, Kind::kStruct);
  const std::string no_prefix;
  copy_members(record, Paths(rules_.dropped.begin(), rules_.dropped.end()), &no_prefix);
  for (const InjectedField& field : rules_.injected) add_injected(field, tape_);
  tape_.close(root);
  return tape_.root();
}

/// What is left of the paths that go on below `key`; nothing if one of them ends there.
std::optional<Transformer::Paths> Transformer::descend(std::string_view key, const Paths& paths) {
  Paths below;
  for (const auto path : paths) {
    const std::size_t steps = steps_matched(key, path);
    if (steps == path.size()) return std::nullopt;
    if (steps > 0) below.push_back(path.subspan(steps));
  }
  return below;
}

/// Whether a key of the finished record is dropped under its flat name, or gives way to an
/// injected field.
bool Transformer::is_replaced(std::string_view key) {
  const std::string& name = name_of(key);
  return std::ranges::any_of(
             rules_.dropped,
             [&](const Path& path) { return path.size() == 1 && path[0] == name; }) ||
         std::ranges::any_of(rules_.injected, [&](const InjectedField& field) {
           return name_of(field.key) == name;
         });
}

/// `prefix` is null unless the members become keys of the record itself.
void Transformer::copy_members(const Node& object, const Paths& dropped,
                               const std::string* prefix) {
  for (const Node& member : Children(object)) {
    const std::optional<Paths> below = descend(member.key, dropped);
    if (!below) continue;
    std::string_view key = member.key;
    if (prefix != nullptr) {
      if (!prefix->empty()) key = tape_.keep(std::string(*prefix).append(key));
      if (is_replaced(key)) continue;
      if (rules_.flatten && member.kind() == Kind::kStruct) {
        const std::string deeper = std::string(key).append(kFlatSeparator);
        copy_members(member, *below, &deeper);
        continue;
      }
    }
    copy_value(member, key, *below);
  }
}

void Transformer::copy_value(const Node& value, std::string_view key, const Paths& dropped) {
  if (dropped.empty() || !is_nested(value.kind())) {
    tape_.copy(value, key);
    return;
  }
  const std::size_t container = tape_.open(key, value.kind());
  if (value.kind() == Kind::kStruct) {
    copy_members(value, dropped, nullptr);
  } else {
    for (const Node& element : Children(value)) copy_value(element, {}, dropped);
  }
  tape_.close(container);
}

}  // namespace skippr

#include "schema/schema.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

namespace skippr {
namespace {

/// Numbers the children of `draft`. `stored` is the same field in the previous version, if any.
void assign_ids(Field& draft, const Field* stored, int& last_id) {
  std::unordered_map<std::string_view, const Field*> known;
  if (stored != nullptr) {
    for (const Field& child : stored->children) known.emplace(child.name, &child);
  }
  for (Field& child : draft.children) {
    const Field* previous = known[child.name];
    child.id = previous != nullptr ? previous->id : 0;
    if (child.id == 0 && child.is_stored()) child.id = ++last_id;
    child.binding = Binding::kFree;
    assign_ids(child, previous, last_id);
  }
}

}  // namespace

void Spelling::add(const Precedent& precedent) {
  const auto place = std::ranges::lower_bound(precedents, precedent);
  if (place == precedents.end() || *place != precedent) precedents.insert(place, precedent);
}

const Field* Field::child(std::string_view child_name) const {
  const auto found = std::ranges::find(children, child_name, &Field::name);
  return found == children.end() ? nullptr : &*found;
}

Field* Field::child(std::string_view child_name) {
  const auto found = std::ranges::find(children, child_name, &Field::name);
  return found == children.end() ? nullptr : &*found;
}

bool Field::is_stored() const {
  if (!is_nested(type.kind)) return type.kind != Kind::kUntyped;
  return type.kind == Kind::kMap ? std::ranges::all_of(children, &Field::is_stored)
                                 : std::ranges::any_of(children, &Field::is_stored);
}

std::size_t Field::leaf_count() const {
  if (!is_nested(type.kind)) return 1;
  std::size_t count = 0;
  for (const Field& field : children) count += field.leaf_count();
  return count;
}

Schema next_version(const Schema& stored, const Schema& draft) {
  Schema next{.version = stored.version, .last_id = stored.last_id, .root = draft.root};
  assign_ids(next.root, &stored.root, next.last_id);
  if (next.version == 0 || next != stored) ++next.version;
  return next;
}

std::string describe_type(const Field& field) {
  switch (field.type.kind) {
    case Kind::kList: return fmt::format("list<{}>", describe_type(field.children[0]));
    case Kind::kMap:
      return fmt::format("map<{}, {}>", describe_type(field.children[0]),
                         describe_type(field.children[1]));
    default: return to_string(field.known_type());
  }
}

std::string join_path(std::string_view parent, std::string_view name) {
  return parent.empty() ? std::string(name) : fmt::format("{}.{}", parent, name);
}

}  // namespace skippr

#include "schema/kept_alterations.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "schema/evolution.h"
#include "schema/names.h"

namespace skippr {
namespace {

/// Some members of one struct, in its order.
using Members = std::set<const Field*>;

bool is_altered(const Field& field);

bool is_altered_inside(const Field& field) {
  return !field.dropped.empty() || std::ranges::any_of(field.children, is_altered);
}

bool is_altered(const Field& field) {
  // A sibling is found by its type, so one that was only converted would stay empty.
  if (field.role != Role::kValue) return !field.origin.empty() && !field.aliases.empty();
  return field.fixed || !field.aliases.empty() || is_altered_inside(field);
}

/// The members that must keep their names and keys: the altered ones, those that they serve, and
/// those whose keys an alias or a drop would otherwise catch.
Members members_to_keep(const Field& parent) {
  std::set<std::string> caught(std::from_range, parent.dropped);
  for (const Field& member : parent.children) caught.insert_range(member.aliases);
  const auto is_caught = [&](const std::string& key) {
    return caught.contains(key) || caught.contains(column_name(key));
  };

  Members kept;
  for (const Field& member : parent.children) {
    if (!is_altered(member) && std::ranges::none_of(member.keys, is_caught)) continue;
    const Field* link = &member;
    while (link != nullptr && kept.insert(link).second) link = parent.child(link->origin);
  }
  return kept;
}

/// The one of `kept` that a record's `key` leads to, in the decoder's order of precedence; or null.
const Field* heir_of(const std::string& key, const Members& kept, const Field& parent) {
  for (const Field* member : kept) {
    if (std::ranges::contains(member->keys, key)) return member;
  }
  if (std::ranges::contains(parent.dropped, key)) return nullptr;
  const std::string name = column_name(key);
  for (const Field* member : kept) {
    if (member->role == Role::kValue && std::ranges::contains(member->aliases, name)) return member;
  }
  return nullptr;
}

bool is_dropped(const std::string& key, const Field& parent) {
  return std::ranges::contains(parent.dropped, key) ||
         std::ranges::contains(parent.dropped, column_name(key));
}

/// The member of `parent` that stands for `old`, added with no type if there is none yet. An
/// inferred member that has the name gives it up.
Field& successor(Field& parent, const Field& old) {
  Field* holder = parent.child(old.name);
  if (holder != nullptr && holder->keys == old.keys) return *holder;
  Field blank{.name = old.name,
              .keys = old.keys,
              .aliases = old.aliases,
              .role = old.role,
              .origin = old.origin};
  if (holder == nullptr) return parent.children.emplace_back(std::move(blank));
  add_member(parent, std::exchange(*holder, std::move(blank)));
  return *parent.child(old.name);
}

/// Gives `into` room for the values that `from` was inferred from, as far as one type can.
void unite(Field& into, Field from) {
  if (from.is_placeholder && into.is_stored()) return;
  const bool gives_way = into.known_type().kind == Kind::kUntyped ||
                         widened(into, from.type) == from.type ||
                         (from.type.kind == Kind::kString && into.type.kind < Kind::kString);
  if (gives_way) {
    into.type = from.type;
    into.in_seconds = from.in_seconds;
    into.is_placeholder = from.is_placeholder;
    into.spelling = std::move(from.spelling);
  }
  if (into.type != from.type) return;
  for (Field& part : from.children) {
    Field* same = into.child(part.name);
    same != nullptr ? unite(*same, std::move(part)) : into.children.push_back(std::move(part));
  }
}

/// Whether a statement has renamed or dropped a sibling of `member`.
bool has_altered_sibling(const Field& member, const Field& parent) {
  const std::string mark = member.name + std::string(kCompanionMark);
  const std::string exact_mark = companion_mark(member.name, Role::kExact, {});
  const auto is_mark = [&](const std::string& dropped) {
    return dropped.starts_with(mark) && dropped != exact_mark;
  };
  return std::ranges::any_of(parent.dropped, is_mark) ||
         std::ranges::any_of(parent.children, [&](const Field& other) {
           return other.role == Role::kSibling && other.origin == member.name && is_altered(other);
         });
}

/// A sample of mixed values gives text, which would take back what went to such siblings.
void keep_split(const Field& old, Field& fresh) {
  for (const Field& member : old.children) {
    Field* now = fresh.child(member.name);
    if (now != nullptr && now->known_type().kind == Kind::kString &&
        member.type.kind < Kind::kString && has_altered_sibling(member, old)) {
      now->type = member.type;
      now->spelling = member.spelling;
    }
  }
}

void keep_field(const Field& old, Field& fresh);

void keep_members(const Field& old, Field& fresh) {
  const Members kept = members_to_keep(old);
  fresh.dropped = old.dropped;
  for (Field& member : std::exchange(fresh.children, {})) {
    const std::string key = member.keys.empty() ? member.name : member.keys.front();
    if (const Field* heir = heir_of(key, kept, old)) {
      unite(successor(fresh, *heir), std::move(member));
    } else if (!is_dropped(key, old)) {
      add_member(fresh, std::move(member));
    }
  }
  for (const Field* member : kept) keep_field(*member, successor(fresh, *member));
  keep_split(old, fresh);
}

void keep_elements(const Field& old, Field& fresh) {
  for (const Field& part : old.children) keep_field(part, successor(fresh, part));
}

void keep_field(const Field& old, Field& fresh) {
  if (old.fixed || old.role != Role::kValue) {
    fresh.type = old.type;
    fresh.children.clear();
    fresh.spelling = old.spelling;
    fresh.beyond_double = old.beyond_double;
    fresh.fixed = old.fixed;
    fresh.in_seconds = old.in_seconds;
    fresh.is_placeholder = false;
  }
  if (!is_altered_inside(old)) return;
  // JSON text is what inference gives up with, and it would hold the dropped members again.
  if (fresh.known_type().kind == Kind::kUntyped || fresh.type.kind == Kind::kJson) {
    fresh.type = old.type;
    fresh.is_placeholder = false;
  }
  if (fresh.type != old.type) return;
  old.type.kind == Kind::kStruct ? keep_members(old, fresh) : keep_elements(old, fresh);
}

}  // namespace

void keep_alterations(const Schema& stored, Schema& fresh) { keep_field(stored.root, fresh.root); }

}  // namespace skippr

#include "schema/column_edit.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "schema/evolution.h"
#include "schema/names.h"

namespace skippr {
namespace {

[[noreturn]] void refuse(std::string message, std::string hint) {
  throw Error(ErrorKind::kConfig, std::move(message), std::move(hint));
}

const Field* namesake(const Field& parent, std::string_view name) {
  if (const Field* exact = parent.child(name)) return exact;
  const auto found = std::ranges::find_if(
      parent.children, [&](const Field& child) { return equals_ignoring_case(child.name, name); });
  return found == parent.children.end() ? nullptr : &*found;
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (!std::ranges::contains(list, item)) list.push_back(item);
}

/// The column names whose keys lead to `field`.
std::vector<std::string> names_of(const Field& field) {
  std::vector<std::string> names = field.aliases;
  add_once(names, column_name(field.keys.empty() ? field.name : field.keys.front()));
  return names;
}

/// Sends the records that went to `from` to `into`, and gives it room for them.
void absorb(Field& into, const Field& from) {
  if (from.is_placeholder && into.is_stored()) return;
  if ((!into.is_stored() || into.is_placeholder) && from.type.kind != Kind::kUntyped) {
    if (!into.is_placeholder) into.id = from.id;
    into.type = from.type;
    into.is_placeholder = from.is_placeholder;
    into.children = from.children;
    into.spelling = from.spelling;
    into.fixed = from.fixed;
    into.in_seconds = from.in_seconds;
  } else if (into.type.kind == from.type.kind) {
    for (const Field& part : from.children) {
      Field* same = into.child(part.name);
      same != nullptr ? absorb(*same, part) : into.children.push_back(part);
    }
  }
  if (from.is_stored() && into.type != from.type && !is_nested(into.type.kind)) into.fixed = true;
  into.beyond_double |= from.beyond_double || (into.fixed && into.type.kind == Kind::kLong);
  for (const std::string& key : from.keys) add_once(into.keys, key);
  for (const std::string& name : from.dropped) {
    if (member_with_key(into, name) == nullptr) add_once(into.dropped, name);
  }
}

void respell(Field& field, const Spelling& given) {
  if (given.decimal_separator != 0) field.spelling.decimal_separator = given.decimal_separator;
  if (!given.date_format.empty()) field.spelling.date_format = given.date_format;
  if (given.epoch_exponent >= 0) field.spelling.epoch_exponent = given.epoch_exponent;
}

void forget_ids(Field& field) {
  field.id = 0;
  for (Field& child : field.children) forget_ids(child);
}

void give_ids(Field& parent, int& last_id) {
  for (Field& child : parent.children) {
    if (child.id == 0 && child.is_stored()) child.id = ++last_id;
    give_ids(child, last_id);
  }
}

/// Has the siblings and the exact column of `origin` serve `heir`, or nothing if that is empty.
void pass_on_companions(Field& parent, const std::string& origin, const std::string& heir) {
  for (Field& member : parent.children) {
    if (member.origin != origin) continue;
    member.origin = heir;
    if (heir.empty()) member.role = Role::kValue;
  }
  const std::string mark = origin + std::string(kCompanionMark);
  for (std::string& dropped : parent.dropped) {
    if (!heir.empty() && dropped.starts_with(mark)) dropped.replace(0, origin.size(), heir);
  }
}

void remove_member(Field& parent, const std::string& name) {
  std::erase_if(parent.children, [&](const Field& member) { return member.name == name; });
}

/// Changes a copy of a schema, in the innermost struct around the column.
class Editor {
 public:
  Editor(Alteration& alteration, const ColumnEdit& edit)
      : alteration_(alteration), edit_(edit), parent_(&alteration.after.root), leaf_(parent_) {
    for (const Field* step : locate(alteration.before, edit.column)) {
      if (leaf_->type.kind == Kind::kMap && step->name == "key") {
        refuse("the keys of a map cannot be altered", "Alter its values, or the whole map.");
      }
      if (leaf_->type.kind == Kind::kStruct) {
        parent_ = leaf_;
        member_ = step;
      }
      leaf_ = leaf_->child(step->name);
    }
    if (edit.action != ColumnEdit::Action::kRetype && leaf_ != parent_->child(member_->name)) {
      refuse(fmt::format("only the type of the elements of {} can be altered", member_->name),
             "Name the whole column.");
    }
  }

  void rename() {
    const std::string& name = edit_.other.back();
    if (const Field* holder = namesake(*parent_, name); holder != nullptr && holder != leaf_) {
      refuse(fmt::format("there is already a column {}", holder->name),
             "Choose another name, or use MERGE COLUMN to make the two one.");
    }
    leaf_->aliases = names_of(*leaf_);
    add_once(leaf_->aliases, column_name(name));
    std::erase_if(parent_->dropped,
                  [&](const std::string& key) { return column_name(key) == column_name(name); });
    pass_on_companions(*parent_, member_->name, name);
    leaf_->name = name;
  }

  void drop() {
    const auto stays = [&](const Field& member) { return &member != leaf_ && member.is_stored(); };
    if (parent_->children.size() == 1 ||
        (leaf_->is_stored() && std::ranges::none_of(parent_->children, stays))) {
      refuse(fmt::format("{} is the last column of {}", member_->name,
                         parent_->name.empty() ? "the table" : "its struct"),
             parent_->name.empty() ? "A table needs one." : "Drop the whole struct.");
    }
    for (const std::string& key : leaf_->keys) add_once(parent_->dropped, key);
    for (const std::string& alias : leaf_->aliases) add_once(parent_->dropped, alias);
    add_once(parent_->dropped, leaf_->name);
    if (!leaf_->origin.empty()) {
      add_once(parent_->dropped, companion_mark(leaf_->origin, leaf_->role, leaf_->type));
    }
    pass_on_companions(*parent_, member_->name, "");
    remove_member(*parent_, member_->name);
  }

  void retype() {
    const bool keeps_values = !leaf_->is_stored() || is_promotion(leaf_->type, edit_.type);
    leaf_->type = edit_.type;
    leaf_->children.clear();
    leaf_->fixed = true;
    leaf_->is_placeholder = false;
    leaf_->spelling.epoch_exponent = -1;
    respell(*leaf_, edit_.spelling);
    if (keeps_values) return;
    leaf_->beyond_double = edit_.type.kind == Kind::kLong;
    convert({member_}, member_->name);
  }

  void merge() {
    const Field& into = merge_target();
    Field& target = *parent_->child(into.name);
    if (!member_->origin.empty() && member_->origin != into.name) {
      refuse(fmt::format("later values of {0} come from {1}, and could not follow it into {2}",
                         member_->name, member_->origin, into.name),
             fmt::format("Merge it into {} first.", member_->origin));
    }
    if (member_->role == Role::kValue) {
      target.aliases = names_of(target);
      for (const std::string& name : names_of(*member_)) add_once(target.aliases, name);
      target.role = Role::kValue;
      target.origin.clear();
    }
    absorb(target, *member_);
    respell(target, edit_.spelling);
    if (member_->is_stored() && into.is_stored()) convert({member_, &into}, into.name);
    pass_on_companions(*parent_, member_->name, into.name);
    remove_member(*parent_, member_->name);
  }

 private:
  /// The struct of the old schema that `member_` is in.
  const Field& old_parent() const {
    const auto trail = locate(alteration_.before, edit_.column);
    const auto place = std::ranges::find(trail, member_);
    return place == trail.begin() ? alteration_.before.root : **std::prev(place);
  }

  const Field& merge_target() const {
    const Field* target =
        edit_.other.size() == 1 ? namesake(old_parent(), edit_.other[0]) : nullptr;
    if (target == nullptr) target = locate(alteration_.before, edit_.other).back();
    if (target == member_) {
      refuse(fmt::format("{} cannot be merged into itself", member_->name), "Name two columns.");
    }
    if (old_parent().child(target->name) != target) {
      refuse(fmt::format("{} and {} are not members of one struct", member_->name, target->name),
             "Only columns that stand side by side can be merged.");
    }
    return *target;
  }

  /// Makes the member `name` a new field, filled from `sources`. Their exact columns hold the true
  /// values, so those take part, and then go, unless the values would be rounded again.
  void convert(const std::vector<const Field*>& sources, const std::string& name) {
    Field& target = *parent_->child(name);
    forget_ids(target);
    target.id = ++alteration_.after.last_id;
    Conversion& conversion = alteration_.conversion.emplace(target.id);
    const bool rounds = target.type.kind == Kind::kDouble;
    for (const Field* source : sources) {
      const auto& members = old_parent().children;
      const auto exact = std::ranges::find_if(members, [&](const Field& member) {
        return member.role == Role::kExact && member.origin == source->name;
      });
      const bool folds = exact != members.end() && !rounds && !is_nested(source->type.kind);
      conversion.sources.emplace_back(source->id, folds ? exact->id : 0);
      if (folds && exact->name != name) remove_member(*parent_, exact->name);
    }
  }

  Alteration& alteration_;
  const ColumnEdit& edit_;
  /// In the new schema. `leaf_` is the member, or an element of it.
  Field* parent_;
  Field* leaf_;
  /// In the old one.
  const Field* member_ = nullptr;
};

}  // namespace

std::vector<const Field*> locate(const Schema& schema, const ColumnPath& path) {
  std::vector<const Field*> trail;
  const Field* field = &schema.root;
  for (const std::string& name : path) {
    while (field->type.kind == Kind::kList && !name.empty()) {
      field = trail.emplace_back(field->children.data());
    }
    const Field* next =
        field->type.kind == Kind::kList ? field->children.data() : namesake(*field, name);
    if (next == nullptr && name.empty()) {
      refuse(fmt::format("{} is not a list", field->name), "Leave out the [].");
    }
    if (next == nullptr) {
      std::vector<std::string> names(field->children.size());
      std::ranges::transform(field->children, names.begin(), &Field::name);
      refuse(fmt::format("there is no column '{}'{}", name,
                         trail.empty() ? "" : " in " + trail.front()->name),
             suggest(name, names));
    }
    field = trail.emplace_back(next);
  }
  return trail;
}

Alteration plan_alteration(std::string table, const Schema& schema, const ColumnEdit& edit) {
  Alteration alteration{random_uuid(), std::move(table), schema, schema};
  Editor editor(alteration, edit);
  switch (edit.action) {
    case ColumnEdit::Action::kRename: editor.rename(); break;
    case ColumnEdit::Action::kMerge: editor.merge(); break;
    case ColumnEdit::Action::kDrop: editor.drop(); break;
    case ColumnEdit::Action::kRetype: editor.retype(); break;
  }
  ++alteration.after.version;
  give_ids(alteration.after.root, alteration.after.last_id);
  return alteration;
}

}  // namespace skippr

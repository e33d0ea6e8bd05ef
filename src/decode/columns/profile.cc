#include "decode/columns/profile.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/field_marks.h"
#include "decode/values/convert.h"
#include "schema/evolution.h"
#include "schema/names.h"

namespace skippr {
namespace {

/// Whether the elements at each depth of a list are all numbers, all text, all objects and so on.
bool is_uniform(const Node& list, std::size_t depth, std::vector<Kind>& families) {
  if (families.size() == depth) families.push_back(Kind::kUntyped);
  for (const Node& element : Children(list)) {
    if (element.is_null()) continue;
    const Kind family = is_number(element.kind()) ? Kind::kDouble : element.kind();
    if (families[depth] == Kind::kUntyped) families[depth] = family;
    if (families[depth] != family) return false;
    if (family == Kind::kList && !is_uniform(element, depth + 1, families)) return false;
  }
  return true;
}

bool is_mixed_list(const Node& value) {
  std::vector<Kind> families;
  return value.kind() == Kind::kList && !is_uniform(value, 0, families);
}

bool spells_long_beyond_double(std::string_view cell) {
  constexpr std::size_t kLeastDigits = 16;
  Node number;
  return cell.size() >= kLeastDigits && read_number(trim(cell), number) &&
         number.kind() == Kind::kLong && !fits_double(number.integer);
}

}  // namespace

void Profile::observe(const Node& value) {
  if (value.is_null()) return;
  if (value.form == Form::kCell) {
    cells_.observe(value, rules_->spelling, rules_->guess_spellings);
    first_.beyond_double |= spells_long_beyond_double(value.text);
    return;
  }
  if (!is_nested(value.kind())) {
    observe_scalar(value);
    return;
  }
  if (is_mixed_list(value)) {
    if (!first_.is_stored() && (children_.empty() || children_[0].first_.type == Type())) {
      first_.type = {Kind::kJson};
    }
    return;
  }
  if (first_.type.kind == Kind::kUntyped) first_.type = value.type;
  if (first_.type != value.type) return;
  if (value.kind() == Kind::kStruct) {
    observe_object(value);
  } else {
    observe_elements(value);
  }
}

void Profile::observe_scalar(const Node& value) {
  std::string scratch;
  const Node own = interpret(value, rules_->spelling, scratch);
  first_.is_uuid = value.is_uuid && (first_.is_uuid || first_.type.kind == Kind::kUntyped);
  if (first_.type.kind == Kind::kUntyped) first_.type = own.type;
  // Whichever came first, fractions and a long that no double equals end in infer_scalar().
  if (own.kind() == Kind::kDouble && first_.type.kind == Kind::kLong) first_.type = own.type;
  if (const auto wider = widened(first_, own.type)) first_.type = *wider;
  if (own.kind() == Kind::kLong && !fits_double(own.integer)) first_.beyond_double = true;
  if (value.form == Form::kString) ++(own.type == first_.type ? temporal_strings_ : plain_strings_);
}

void Profile::observe_object(const Node& object) {
  ++objects_;
  for (const Node& value : Children(object)) {
    if (Profile* member = member_for(value.key)) {
      member->present_in_ = objects_;
      member->observe(value);
    }
  }
  if (!is_table_ && children_.size() > kMaxStructMembers) {
    first_.type = {Kind::kJson};
    children_ = {};
  }
}

void Profile::observe_elements(const Node& container) {
  if (children_.empty() && container.kind() == Kind::kMap) {
    add_child("key");
    add_child("value");
  } else if (children_.empty()) {
    add_child("element").is_element_ = true;
  }
  std::size_t count = 0;
  for (const Node& element : Children(container)) {
    children_[count++ % children_.size()].observe(element);
  }
}

Profile* Profile::member_for(std::string_view key) {
  if (const auto known = by_key_.find(key); known != by_key_.end()) {
    Profile& member = children_[known->second];
    return member.present_in_ == objects_ ? nullptr : &member;
  }
  if (children_.size() > (is_table_ ? rules_->max_columns : kMaxStructMembers)) return nullptr;
  if (key.size() > kMaxKeyBytes) return nullptr;
  const auto [named, is_new] = by_name_.try_emplace(column_name(key), children_.size());
  const bool shares = !is_new && children_[named->second].present_in_ != objects_;
  by_key_.emplace(key, shares ? named->second : children_.size());
  return shares ? &children_[named->second] : &add_child(key);
}

Profile& Profile::add_child(std::string_view key) {
  Profile& child = children_.emplace_back(*rules_);
  child.key_ = key;
  return child;
}

void Profile::infer(Field& field, const std::string& path,
                    std::vector<std::string>& warnings) const {
  field.type = first_.type;
  if (!is_nested(field.type.kind)) {
    infer_scalar(field, false, path, warnings);
    return;
  }
  const bool decimal_commas = std::ranges::any_of(
      children_, [](const Profile& child) { return child.cells_.has_decimal_commas(); });
  for (const Profile& child : children_) {
    if (is_table_ && field_mark::is_mark(child.key_)) {
      field.dropped.push_back(child.key_);
      continue;
    }
    Field part{.name = child.key_};
    if (field.type.kind == Kind::kStruct)
      part = {.name = column_name(child.key_), .keys = {child.key_}};
    Field& added = add_member(field, std::move(part));
    if (is_nested(child.first_.type.kind)) {
      child.infer(added, join_path(path, added.name), warnings);
    } else {
      child.infer_scalar(added, decimal_commas, join_path(path, added.name), warnings);
    }
  }
}

void Profile::infer_scalar(Field& field, bool among_decimal_commas, const std::string& path,
                           std::vector<std::string>& warnings) const {
  field.type = first_.type;
  field.is_uuid = first_.is_uuid;
  field.spelling = rules_->spelling;
  // Free text may well open with a date. An element has no sibling to fall back on.
  if (is_temporal(field.type.kind) && plain_strings_ > (is_element_ ? 0 : temporal_strings_)) {
    field.type = {Kind::kString};
  }
  if (field.type.kind == Kind::kUntyped && !cells_.empty()) {
    const CellTally::Verdict verdict = cells_.verdict(among_decimal_commas);
    field.type = verdict.type;
    if (verdict.spelling) field.spelling = *verdict.spelling;
    if (!verdict.surprise.empty()) {
      warnings.push_back(fmt::format("{} stays text {}", path, verdict.surprise));
    }
  }
  if (field.type.kind == Kind::kDouble && first_.beyond_double) field.type = kRoomyDecimal;
}

}  // namespace skippr

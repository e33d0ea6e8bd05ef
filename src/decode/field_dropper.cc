#include "decode/field_dropper.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "decode/field_marks.h"
#include "decode/json_text.h"
#include "decode/near_miss.h"
#include "decode/values/render.h"

namespace skippr {

FieldDropper::FieldDropper(std::vector<Path> paths, bool flattened, Use use)
    : paths_(std::move(paths)), flattened_(flattened), use_(use) {
  for (const Path& path : paths_) {
    dropped_marks_.push_back(field_mark::make(field_mark::kDropped, dotted(path)));
  }
}

const Node& FieldDropper::drop(const Node& value) {
  tape_.clear();
  marks_.clear();
  start_depths_.clear();
  unreadable_.clear();
  Cursors cursors(use_ == Use::kEnvelope ? 0 : paths_.size());
  for (std::size_t path = 0; path < cursors.size(); ++path) cursors[path].path = path;
  if (value.kind() != Kind::kStruct) {
    copy(value, {}, cursors, tape_);
    return tape_.root();
  }
  const std::size_t root = tape_.open({}, Kind::kStruct);
  copy_members(value, std::move(cursors), tape_);
  for (const std::string_view mark : marks_) tape_.add(mark);
  tape_.close(root);
  return tape_.root();
}

void FieldDropper::copy(const Node& value, std::string_view key, const Cursors& cursors,
                        Tape& tape) {
  const bool is_reached = !cursors.empty() || use_ == Use::kEnvelope;
  const bool is_text = value.kind() == Kind::kString || value.kind() == Kind::kJson;
  if (is_reached && is_text && looks_like_json(value.text)) {
    copy_json_text(value, key, cursors, tape);
  } else if (is_reached && is_nested(value.kind())) {
    const std::size_t container = tape.open(key, value.kind());
    tape.at(container).may_repeat = value.may_repeat;
    if (value.kind() == Kind::kList) {
      for (const Node& element : Children(value)) copy(element, {}, cursors, tape);
    } else {
      copy_members(value, cursors, tape);
    }
    tape.close(container);
  } else {
    tape.copy(value, key);
  }
}

/// `container` is an object or a map.
void FieldDropper::copy_members(const Node& container, Cursors cursors, Tape& tape) {
  for (std::size_t path = 0; use_ == Use::kEnvelope && path < paths_.size(); ++path) {
    cursors.push_back({.path = path, .start_depth = depth_});
  }
  ++depth_;
  Cursors below;
  std::string scratch;
  const Children children(container);
  for (auto child = children.begin(); child != children.end(); ++child) {
    const Node* map_key = nullptr;
    if (container.kind() == Kind::kMap) {
      map_key = &*child;
      ++child;
    }
    const Node& value = *child;
    if (!advance(cursors, map_key != nullptr ? to_text(*map_key, scratch) : value.key, value,
                 below)) {
      continue;
    }
    if (map_key != nullptr) tape.copy(*map_key, map_key->key);
    copy(value, value.key, below, tape);
  }
  --depth_;
}

/// Text that has nothing to drop stays exactly as it is.
void FieldDropper::copy_json_text(const Node& text, std::string_view key, const Cursors& cursors,
                                  Tape& tape) {
  Node result = text;
  const bool is_json = visit_json(text.text, [&](const Node& value) {
    const std::int64_t drops_before = drops_;
    Tape rest;
    copy(value, {}, cursors, rest);
    if (drops_ != drops_before) result.text = tape.keep(to_json(rest.root()));
  });
  if (!is_json && !cursors.empty()) {
    const Cursor& cursor = cursors.front();
    unreadable_ =
        cursor.step == 0 ? "the record" : dotted(std::span(paths_[cursor.path]).first(cursor.step));
    result = Node();
    ++drops_;
  }
  tape.copy(result, key);
}

/// Sets `below` to the cursors that go on into the member. False if one ends at it.
bool FieldDropper::advance(const Cursors& cursors, std::string_view key, const Node& value,
                           Cursors& below) {
  below.clear();
  bool stays = true;
  for (const Cursor& cursor : cursors) {
    const auto rest = std::span(paths_[cursor.path]).subspan(cursor.step);
    const std::string_view flat_key =
        cursor.prefix.empty() ? key : tape_.keep(std::string(cursor.prefix).append(key));
    const std::size_t steps = keys_.steps_matched(flat_key, rest);
    if (steps == rest.size()) {
      stays = false;
      ++drops_;
      add_mark(dropped_marks_[cursor.path]);
      if (use_ == Use::kEnvelope) start_depths_.insert(cursor.start_depth);
    } else if (steps > 0) {
      below.push_back({cursor.path, cursor.step + steps, cursor.start_depth});
    } else if (cursor.step > 0) {
      note_near_miss(cursor, key);
    } else if (flattened_ && value.kind() == Kind::kStruct && rest.front().contains('_')) {
      below.push_back(cursor);
      below.back().prefix = tape_.keep(std::string(flat_key).append(kFlatSeparator));
    }
  }
  return stays;
}

void FieldDropper::note_near_miss(const Cursor& cursor, std::string_view key) {
  const std::string& name = keys_.name_of(key);
  if (use_ != Use::kRow || !is_near_miss(name, paths_[cursor.path][cursor.step])) return;
  Path kept = paths_[cursor.path];
  kept[cursor.step] = name;
  add_mark(tape_.keep(field_mark::make(field_mark::kKept, dotted(kept))));
}

void FieldDropper::add_mark(std::string_view mark) {
  if (use_ == Use::kRow && !std::ranges::contains(marks_, mark)) marks_.push_back(mark);
}

}  // namespace skippr

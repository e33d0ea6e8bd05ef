#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "decode/key_matcher.h"
#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// Takes the fields that `drop_fields` names out of records. A path reaches through arrays, maps
/// and text that is JSON.
class FieldDropper {
 public:
  enum class Use : std::uint8_t {
    kRow,       ///< The result also gets the marks of field_marks.h.
    kRecord,    ///< The result is the record, less those fields.
    kEnvelope,  ///< The records may be anywhere in it, so a path may start at any object.
  };

  /// With `flattened`, a path may also give a field's flat name.
  FieldDropper(std::vector<Path> paths, bool flattened, Use use);

  /// The result lasts until the next call, and while `value` does.
  const Node& drop(const Node& value);

  /// The path of some text in the last value that was left out whole, since it is broken JSON and
  /// may hold a field to drop. Empty if there was none.
  const std::string& unreadable() const { return unreadable_; }

  /// Whether the paths that matched in the last value started at more than one depth.
  bool was_ambiguous() const { return start_depths_.size() > 1; }

 private:
  /// A path that has matched so far.
  struct Cursor {
    std::size_t path = 0;
    std::size_t step = 0;
    int start_depth = 0;
    /// The keys that flattening would put before the next one.
    std::string_view prefix;
  };
  using Cursors = std::vector<Cursor>;

  void copy(const Node& value, std::string_view key, const Cursors& cursors, Tape& tape);
  void copy_members(const Node& container, Cursors cursors, Tape& tape);
  void copy_json_text(const Node& text, std::string_view key, const Cursors& cursors, Tape& tape);
  bool advance(const Cursors& cursors, std::string_view key, const Node& value, Cursors& below);
  void note_near_miss(const Cursor& cursor, std::string_view key);
  void add_mark(std::string_view mark);

  std::vector<Path> paths_;
  std::vector<std::string> dropped_marks_;
  bool flattened_;
  Use use_;
  KeyMatcher keys_;
  Tape tape_;

  int depth_ = 0;
  std::int64_t drops_ = 0;
  std::vector<std::string_view> marks_;
  std::set<int> start_depths_;
  std::string unreadable_;
};

}  // namespace skippr

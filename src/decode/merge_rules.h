// What merge_by_key asks of a table's schema and of its records.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decode/rules.h"
#include "decode/values/node.h"

namespace skippr {

/// Gives each field that `rules` name its part in a merge, and takes any other's away.
void mark_merge_parts(Schema& schema, const TableRules& rules, bool flattened);

/// Throws kConfig if the rows that were written under `stored` merge otherwise than `rules` say.
void check_merge_unchanged(const Schema& stored, std::string_view table, const DecodeRules& rules);

/// A part of a key that a row lacks, or a field to merge by that some records all lack.
struct AbsentField {
  Path path;
  bool is_version = false;
  /// Names the nearest field that they do have.
  std::string suggestion;
  /// A record without it has become a row.
  bool is_lacked_by_row = false;
};

/// Keeps records from merging by anything but their true key.
class KeyGuard {
 public:
  /// Call whenever `schema` changes. It must outlive the guard, as must `rules`.
  void follow(const Schema& schema, const TableRules& rules, bool flattened);

  bool is_active() const { return rules_ != nullptr; }

  /// Whether a second spelling of a part of the key has a column of its own.
  bool has_rivals() const { return !rivals_.empty(); }

  /// Turns away a record that has no key. A part that the schema has no column for counts as null.
  /// Throws kSource if the key is valid, but could not be told from another once it was stored.
  std::optional<Failure> check(const Node& record) const;

  /// Takes note of a record after it has been added, or turned away.
  void note_fields(const Node& record, bool is_row);

  /// A null counts as there.
  const std::vector<AbsentField>& absent_fields() const { return absent_; }

 private:
  /// A field that the table merges by, and the column of a key that would have the same name.
  struct Rivalry {
    Trail own;
    Trail rival;
  };

  void find_rivals(const Schema& schema, const Trail& trail);
  void check_rivals(const Node& record) const;
  bool has_part(const Node& record, std::size_t part) const;
  Failure missing_key(const Node& record) const;

  const TableRules* rules_ = nullptr;
  bool flattened_ = false;
  std::vector<Trail> parts_;
  Trail version_;
  std::vector<Rivalry> rivals_;

  bool has_noted_key_ = false;
  bool has_noted_version_ = false;
  std::vector<AbsentField> absent_;
};

}  // namespace skippr

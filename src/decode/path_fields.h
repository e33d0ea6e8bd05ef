// The `key=value` folders on the path of a file, as fields of its records.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/formats/chunk.h"
#include "decode/key_matcher.h"

namespace skippr {

/// One file shows only one value of a folder, so a value's type must suit all that others may have.
/// Digits are a number only under an undeclared key such as `month`, where padding means nothing.
/// Elsewhere they are like a JSON string: text, unless the column has another type that they fit.
class PathFieldAdder {
 public:
  /// `fields` must outlive the adder.
  PathFieldAdder(std::span<const PathField> fields, const DecodeRules& rules,
                 std::string_view table);

  /// `record` with the fields. If it has a value for one, that stays, and a folder that says
  /// otherwise becomes `<key>_from_path`. The result lasts until the next call.
  const Node& add_to(const Node& record, bool is_specimen = false);

  /// The same for whole columns. Null if a column of `rows` disagrees with a folder.
  Rows add_to(Rows rows) const;

 private:
  struct Folder {
    std::string name;
    Node value;
    /// Empty if the field is dropped or injected, since its value must then be in no column.
    std::string rival_key;
    /// The record's own field of that name.
    const Node* own = nullptr;
  };

  /// What the member at some place in the last record was.
  struct Member {
    std::string key;
    Folder* folder = nullptr;
  };

  Folder* folder_for(std::string_view key, std::size_t place);
  std::string_view unused_key(std::string_view key, const Node& record);

  std::vector<Folder> folders_;
  std::vector<Member> members_;
  KeyMatcher keys_;
  Tape tape_;
};

}  // namespace skippr

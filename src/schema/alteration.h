#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/schema.h"

namespace skippr {

/// Fills a new field from fields that go, all of them members of one struct.
struct Conversion {
  struct Source {
    int id = 0;
    /// Its exact column, whose text counts in its place wherever there is any. 0 if it has none.
    int exact_id = 0;
  };

  int target_id = 0;
  /// One for a new type, and up to two for a merge.
  std::vector<Source> sources;
};

/// What one ALTER TABLE does. A field that is in both schemas, by id, keeps its values, though it
/// may have another name or a promoted type: int to long, float to double, or a longer decimal. A
/// field that is only in `before` is dropped, and one that is only in `after` is new.
struct Alteration {
  /// Tells it from any other.
  std::string id;
  std::string table;
  Schema before;
  Schema after;
  /// Set if stored values change, which rows/row_converter.h does.
  std::optional<Conversion> conversion;
};

/// The field with this id at any depth below `parent`, or null.
const Field* field_with_id(const Field& parent, int id);

/// The form in which the journal stores an alteration, and the inverse, which throws kCorruptState.
std::string alteration_to_json(const Alteration& alteration);
Alteration alteration_from_json(std::string_view text);

}  // namespace skippr

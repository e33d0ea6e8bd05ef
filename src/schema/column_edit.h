#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/alteration.h"

namespace skippr {

/// Names from the table down. An empty one is a list's element, which may also go unsaid.
using ColumnPath = std::vector<std::string>;

/// What an ALTER TABLE asks for.
struct ColumnEdit {
  enum class Action : std::uint8_t { kRename, kMerge, kDrop, kRetype };

  Action action = Action::kDrop;
  ColumnPath column;
  /// The new name, or the column to merge into.
  ColumnPath other;
  Type type;
  /// What is set here goes over the spelling of the column that takes the values.
  Spelling spelling;
};

/// The fields from a column of the table down to the one at `path`, list elements included. Case
/// counts only where it must. Throws kConfig if there is none.
std::vector<const Field*> locate(const Schema& schema, const ColumnPath& path);

/// What `edit` makes of `schema`. Throws kConfig if the schema alone rules it out.
Alteration plan_alteration(std::string table, const Schema& schema, const ColumnEdit& edit);

}  // namespace skippr

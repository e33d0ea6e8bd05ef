// The column that tells which source file a row came from, so that a file's rows can be replaced.
#pragma once

#include <string_view>

#include "schema/schema.h"

namespace skippr {

inline constexpr std::string_view kFileIdColumn = "_file_id";

/// Null if the table has none.
inline const Field* file_id_column(const Schema& schema) {
  const Field* field = schema.root.child(kFileIdColumn);
  return field != nullptr && field->role == Role::kMetadata ? field : nullptr;
}

}  // namespace skippr

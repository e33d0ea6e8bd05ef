// How typed rows say that older tables have another type for a field. See Node::is_retyped.
#pragma once

#include <memory>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

namespace skippr {

inline constexpr const char* kRetypedMark = "skippr:retyped";

inline std::shared_ptr<arrow::Field> marked_as_retyped(const arrow::Field& field) {
  return field.WithMergedMetadata(arrow::key_value_metadata({kRetypedMark}, {""}));
}

inline bool is_marked_as_retyped(const arrow::Field& field) {
  return field.HasMetadata() && field.metadata()->Contains(kRetypedMark);
}

}  // namespace skippr

// How typed rows say that a field of text holds UUIDs. See Field::is_uuid.
#pragma once

#include <memory>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

namespace skippr {

inline constexpr const char* kUuidMark = "skippr:uuid";

inline std::shared_ptr<arrow::Field> marked_as_uuid(const arrow::Field& field) {
  return field.WithMergedMetadata(arrow::key_value_metadata({kUuidMark}, {""}));
}

inline bool is_marked_as_uuid(const arrow::Field& field) {
  return field.HasMetadata() && field.metadata()->Contains(kUuidMark);
}

}  // namespace skippr

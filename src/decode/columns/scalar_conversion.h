#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>
#include <arrow/util/bit_util.h>

#include "schema/schema.h"

namespace skippr {

/// Which rows of an array have a value. The others may hold anything.
struct Validity {
  bool has(std::int64_t row) const { return bits == nullptr || arrow::bit_util::GetBit(bits, row); }

  /// Both are null if all rows have one.
  std::shared_ptr<arrow::Buffer> buffer;
  const std::uint8_t* bits = nullptr;
};

/// The scalars of a typed source, out of any extension type.
struct SourceScalars {
  /// Only text and binary may be in a dictionary, which then has no null.
  const arrow::Array& array;
  const Validity& validity;
  std::string_view extension;
  /// See Node::is_retyped.
  bool is_retyped = false;
};

/// What RowWriter would have noted of some values.
struct ValueNotes {
  std::int64_t cut_times = 0;
  /// The fields to mark as such.
  std::vector<Field*> beyond_double;
};

/// The buffers that follow the validity in an array of `target`. None if a value needs the rules.
arrow::BufferVector convert_scalars(const SourceScalars& source, Field& target, ValueNotes& notes);

}  // namespace skippr

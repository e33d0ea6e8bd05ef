#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "decode/columns/column_buffer.h"
#include "decode/formats/chunk.h"
#include "decode/formats/row_limits.h"

namespace skippr {

/// The column for the rows of a file, where these are not records.
inline constexpr std::string_view kSoleColumn = "value";

/// One column of typed rows, and those below it, as a reader of values fills them. It gives the
/// layout of our own columns, which lets the decoder take them whole.
struct TypedColumn {
  TypedColumn(std::string column_name, Type column_type);

  void append_null(RowScale& scale);

  void append_bytes(std::string_view bytes, RowScale& scale) {
    scale.add_bytes(bytes.size());
    buffer.append_bytes(bytes);
  }

  /// Ends a row of a list or a map, whose children have been given its elements.
  void end_elements() { buffer.append(static_cast<std::int32_t>(children[0].buffer.length())); }

  /// Hands over the rows of a struct, and starts afresh.
  Rows finish();

  std::string name;
  Type type;
  /// Of a timestamp.
  arrow::TimeUnit::type unit = arrow::TimeUnit::MICRO;
  bool is_uuid = false;
  ColumnBuffer buffer;
  std::vector<TypedColumn> children;
};

}  // namespace skippr

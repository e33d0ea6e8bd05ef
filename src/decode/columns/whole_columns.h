#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "decode/formats/chunk.h"
#include "decode/rules.h"

namespace skippr {

struct WholeColumns {
  Rows rows;
  /// It differs only in what RowWriter notes.
  Schema schema;
  /// As in RowWriter.
  std::int64_t cut_times = 0;
  bool depends_on_schema = false;
};

/// What routing a typed chunk's rows to `table` would make of them, but a column at a time. Only
/// the columns that need a rule or a transform go row by row. The rules must not move records, as
/// record_field_path and namespace_fields do.
///
/// Nothing if a row would be a deadletter or change `schema`, or if its key needs a closer look.
std::optional<WholeColumns> take_whole_columns(const Chunk& chunk, std::string_view table,
                                               const Schema& schema, const DecodeRules& rules);

}  // namespace skippr

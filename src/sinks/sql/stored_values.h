// What a warehouse gives back, as the WAL's types again. A value that the type cannot hold becomes
// a stand-in: see TableExport::read.
#pragma once

#include <memory>
#include <span>

#include <arrow/type_fwd.h>

#include "sinks/sql/database.h"

namespace skippr::warehouse {

/// The inverse of json_column(), for a field of any type.
std::shared_ptr<arrow::Array> parse_json_column(const Field& field, const arrow::Array& texts);

/// The inverse of Database::as_text(), for one column of `rows`.
std::shared_ptr<arrow::Array> parse_text_column(Type type, const Database::TextRows& rows,
                                                std::size_t column);

/// The same for all of them.
arrow::ArrayVector parse_text_rows(const Database::TextRows& rows,
                                   std::span<const Unload::Value> values);

/// The digits of the stand-in for a decimal.
__int128 greatest_decimal(Type type);

}  // namespace skippr::warehouse

#pragma once

// Rows as COPY FROM reads them. See "File Formats" under COPY in the server's manual.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

#include "sinks/sql/database.h"

namespace skippr::postgres {

/// The signature, no flags and no extension; and a field count of -1.
inline constexpr std::string_view kBinaryHeader{"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kBinaryTrailer = "\xff\xff";

/// The sign word of a `numeric`.
inline constexpr std::uint16_t kNegativeNumeric = 0x4000;

/// A value of a page that is not null, as the input function of its type reads it.
std::string input_text(const arrow::Array& array, std::int64_t row, const Field& field);

/// Both append the rows of a page. A time that Postgres cannot hold is written so that it refuses.
void append_binary(std::string& out, const arrow::RecordBatch& rows,
                   std::span<const warehouse::Column> columns);
void append_csv(std::string& out, const arrow::RecordBatch& rows,
                std::span<const warehouse::Column> columns);

}  // namespace skippr::postgres

// What stands above the first row of a table.
#pragma once

#include <cstddef>
#include <string_view>

#include "decode/formats/csv/sample.h"

namespace skippr {

/// Removes the first line of `text` and returns it.
std::string_view take_line(std::string_view& text);

/// `text` from its first line that is not blank and does not start with `#`.
std::string_view after_hash_lines(std::string_view text);

/// How many of the first bytes of `text` are comments. `#id,name` is a header, and `#1,foo` a row.
std::size_t measure_comments(std::string_view text, const CsvDialect& dialect, bool complete);

/// The place of the table's first row among `rows`, which is the count of its titles.
std::size_t count_titles(SampleRows rows);

/// Whether the first `count` of `rows`, if they are titles, could as well be the header and the
/// first values of a single column, whose other values have the delimiter in them.
bool may_be_one_column(SampleRows rows, std::size_t count);

}  // namespace skippr

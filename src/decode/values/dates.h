#pragma once

#include <span>
#include <string>
#include <string_view>

#include "decode/values/node.h"

namespace skippr {

/// Reads an ISO 8601 date, or a date and time with or without an offset, into the type, integer
/// and lossy flag of `node`. False, with `node` unchanged, if `text` is not one or no such day is.
bool read_iso_time(std::string_view text, Node& node);

/// The same for a date in strftime's notation. A time of day may follow even if `format` has none.
bool read_formatted_time(std::string_view text, std::string_view format, Node& node);

/// A user's `date_format` in strftime's notation; `DD/MM/YYYY` is understood too. Throws kConfig if
/// it has an unknown directive or does not give a whole date.
std::string check_date_format(std::string_view format);

/// The spellings other than ISO that a sample is tried against.
std::span<const std::string_view> common_date_formats();

}  // namespace skippr

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace skippr {

/// Without leading and trailing spaces, tabs and line ends.
std::string_view trim(std::string_view text);

std::string ascii_lower(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

/// The pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

/// The candidate that `name` is most likely a misspelling of, if one is close enough.
std::optional<std::string> nearest(std::string_view name, std::span<const std::string> candidates);

/// A hint for an unknown name: the nearest candidate, or else the list of them.
std::string suggest(std::string_view name, std::span<const std::string> candidates);

/// Safe to show on a terminal: control characters and invalid UTF-8 become escapes like `\x1b`.
/// Line breaks are escaped too unless `keep_lines` is set.
std::string printable(std::string_view text, bool keep_lines = false);

/// Valid UTF-8 as it is. Otherwise, backslashes are doubled and each bad byte becomes `\xNN`.
std::string escape_invalid_utf8(std::string_view bytes);

/// Terminal cells that valid UTF-8 takes up.
std::size_t display_width(std::string_view text);

/// Valid UTF-8 cut to `width` terminal cells, ending in "…" if anything was cut.
std::string abbreviate(std::string_view text, std::size_t width);

/// Appends `text` as a quoted JSON string.
void append_json_string(std::string& out, std::string_view text);

/// The shortest text that reads back as `value` and not as a whole number: "2.0", "1e+30", "NaN".
std::string format_real(double value);
std::string format_real(float value);

/// "1,500,000"
std::string with_commas(std::uint64_t count);

/// "1 row", "2,000 rows"
std::string counted(std::uint64_t count, std::string_view noun);

/// "557 MB", in powers of 1,000.
std::string human_bytes(std::uint64_t bytes);

}  // namespace skippr

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

/// Positions in YAML text. The parser says only where a node starts; these find where things end.
namespace skippr::yaml {

std::size_t line_start(std::string_view text, std::size_t at);

/// Before the LF or CRLF.
std::size_t line_end(std::string_view text, std::size_t at);

/// After the LF, or the end of the text.
std::size_t next_line(std::string_view text, std::size_t at);

/// What precedes `at` on its line.
std::string_view line_before(std::string_view text, std::size_t at);

/// Past white space, comments and any of the characters in `also`.
std::size_t skip_blanks(std::string_view text, std::size_t at, std::string_view also = "");

/// The run of characters up to white space or flow punctuation.
std::string_view word_at(std::string_view text, std::size_t at);

/// Past a node's anchor and tag, and the blanks after them.
std::size_t skip_properties(std::string_view text, std::size_t at);

/// Past the quote that closes the one at `at`, if any does.
std::optional<std::size_t> quoted_end(std::string_view text, std::size_t at);

/// Past the unquoted scalar that starts at `at` and means `value`. Folding and indentation change
/// only white space, so the other characters can be counted off.
std::size_t unquoted_end(std::string_view text, std::size_t at, std::string_view value);

}  // namespace skippr::yaml

#pragma once

#include <cstdint>
#include <string_view>

namespace skippr {

enum class Format : std::uint8_t { kJson, kCsv, kParquet };

bool is_parquet(std::string_view head);

/// JSON or CSV, from the first bytes of a file's text (`complete` if they are all of it), with its
/// name as a tie-break. Throws kSource for any other format, and names it where it can.
Format detect_text_format(std::string_view head, bool complete, std::string_view file_name);

}  // namespace skippr

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "io/byte_stream.h"

namespace skippr {

bool is_ascii(std::string_view bytes);
bool is_utf8(std::string_view bytes);
/// It reads no further than the first fault.
bool reads_as_utf8(ByteStream& input, const std::stop_token& stop);

/// Whether iconv knows the name.
bool is_known_encoding(const std::string& name);

/// Whether each byte is a character by itself, as in windows-1252.
bool is_single_byte(const std::string& encoding);

struct ByteOrderMark {
  std::string_view bytes;
  const char* encoding;
};

/// Removes the byte-order mark from the start of `input`, if it has one.
std::optional<ByteOrderMark> take_byte_order_mark(ByteStream& input);

/// Whether text in `encoding` is passed through as it is. Empty stands for UTF-8.
bool names_utf8(std::string_view encoding);

/// `input` as UTF-8. What does not convert becomes the byte FF, which no UTF-8 has, so that only
/// its own record fails.
std::unique_ptr<ByteStream> to_utf8(std::unique_ptr<ByteStream> input, const std::string& encoding);

/// Throws kSource if `head`, converted from `encoding`, has no ASCII. Every table has some, but
/// text that is wrongly read as UTF-16 would pass for a header with no rows.
void require_some_ascii(std::string_view head, std::string_view encoding);

/// Throws kSource, with the line, if `text` is not UTF-8. The hint asks for `encoding`.
void require_utf8(std::string_view text, std::int64_t first_line, char line_end);

}  // namespace skippr

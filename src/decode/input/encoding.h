#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "decode/input/byte_stream.h"

namespace skippr {

inline constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

bool is_ascii(std::string_view bytes);
bool is_utf8(std::string_view bytes);

/// Whether any character outside ASCII is valid UTF-8, whatever else is not.
bool has_multibyte_utf8(std::string_view bytes);

/// Whether iconv knows the name.
bool is_known_encoding(const std::string& name);

/// `input` as UTF-8 with no byte-order mark. A mark outranks `encoding`, and with neither the
/// bytes pass unchanged. What does not convert becomes the byte FF, which no UTF-8 has, so that
/// only its own record fails. `settled` tells whether a mark or `encoding` decided.
std::unique_ptr<ByteStream> to_utf8(std::unique_ptr<ByteStream> input, std::string encoding,
                                    bool& settled);

std::string from_windows_1252(std::string_view bytes);

}  // namespace skippr

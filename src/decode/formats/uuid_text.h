#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace skippr {

inline constexpr std::size_t kUuidTextBytes = 36;

/// Writes sixteen bytes in the usual form, in lower case.
inline void spell_uuid(std::string_view bytes, char* text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (int index = 0; const unsigned char byte : bytes.substr(0, 16)) {
    if (index == 4 || index == 6 || index == 8 || index == 10) *text++ = '-';
    *text++ = kDigits[byte / 16];
    *text++ = kDigits[byte % 16];
    ++index;
  }
}

inline std::string uuid_text(std::string_view bytes) {
  std::string text(kUuidTextBytes, '0');
  spell_uuid(bytes, text.data());
  return text;
}

}  // namespace skippr

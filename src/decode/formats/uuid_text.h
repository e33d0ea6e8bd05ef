#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace skippr {

/// Sixteen bytes in the usual form, in lower case.
inline std::string uuid_text(std::string_view bytes) {
  std::string text;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[index]));
  }
  return text;
}

}  // namespace skippr

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "config/place.h"

namespace skippr {

/// A file's text, and what it takes to write it back the way its editor did.
struct TextFile {
  enum class Encoding : std::uint8_t { kUtf8, kUtf16Le, kUtf16Be };

  std::string text;  ///< UTF-8 without a byte order mark.
  Encoding encoding = Encoding::kUtf8;
  bool has_mark = false;
  bool crlf = false;  ///< Every line ended in CRLF, and in `text` ends in LF.
};

/// Reads UTF-16 if a byte order mark declares it. Other bytes are taken as they are.
TextFile decode_text(std::string_view bytes, const Place& place);
std::string encode_text(const TextFile& file);

/// Atomically replaces the content of `file` with what `change` makes of it; `change` gets nothing
/// if there is no file yet. Callers in all processes take turns. Keeps the file's mode and owner,
/// and writes through a symbolic link.
void update_file(const std::filesystem::path& file,
                 const std::function<std::string(const std::optional<std::string>&)>& change);

}  // namespace skippr

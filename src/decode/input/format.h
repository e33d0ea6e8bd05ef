// The formats of files. To add one, write its FileReader and give it a line in format.cc.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "decode/input/file_reader.h"

namespace skippr {

struct FileFormat {
  /// As the `format` option gives it.
  std::string_view name;
  /// As messages give it.
  std::string_view title;
  std::unique_ptr<FileReader> (*open)(const InputFile& input) = nullptr;
  /// Whether a file that starts with `head` has this format. Null for text, which is told by
  /// detect_text_format() once it has been decompressed and decoded.
  bool (*has_signature)(std::string_view head) = nullptr;
};

std::span<const FileFormat> file_formats();

/// "json" or "csv", from the first bytes of a file's text (`complete` if they are all of it), with
/// its name as a tie-break. Throws kSource for any other format, and names it where it can.
std::string_view detect_text_format(std::string_view head, bool complete,
                                    std::string_view file_name);

}  // namespace skippr

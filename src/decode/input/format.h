// The formats of files. To add one, write its FileReader and give it a line in format.cc.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "decode/input/file_reader.h"

namespace skippr {

class ZipArchive;

struct FileFormat {
  /// As the `format` option gives it.
  std::string_view name;
  /// As messages give it.
  std::string_view title;
  /// The usual ones, with spaces between. Such a file is not opened to see if it is an archive.
  std::string_view extensions;
  std::unique_ptr<FileReader> (*open)(const InputFile& input) = nullptr;
  /// Whether a file that starts with `head`, once decompressed, has this format. Null for JSON and
  /// CSV, which are told by detect_text_format() once they have been decoded too.
  bool (*has_signature)(std::string_view head) = nullptr;
  /// It reads here and there, so a file that is compressed or packed is first copied out for it.
  bool seeks = false;
};

std::span<const FileFormat> file_formats();

/// The format that usually has `extension`, which is in lower case and has no dot; or null.
const FileFormat* find_by_extension(std::string_view extension);

/// What the archive is, as in "an OpenDocument file", if it is a kind of workbook that Skippr does
/// not read. Otherwise it is empty.
std::string_view foreign_workbook(const ZipArchive& archive);

/// "json" or "csv", from the first bytes of a file's text (`complete` if they are all of it), with
/// its name as a tie-break. Throws kSource for any other format, and names it where it can.
std::string_view detect_text_format(std::string_view head, bool complete,
                                    std::string_view file_name);

}  // namespace skippr

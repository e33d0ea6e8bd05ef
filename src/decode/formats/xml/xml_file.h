#pragma once

#include <memory>
#include <string_view>

#include "decode/input/file_reader.h"

namespace skippr {

/// Whether a file that starts with `head`, once it is decompressed, is XML. HTML is not.
bool is_xml(std::string_view head);

/// The file may be compressed.
std::unique_ptr<FileReader> open_xml_file(const InputFile& input);

}  // namespace skippr

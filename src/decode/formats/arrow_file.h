#pragma once

#include <memory>
#include <string_view>

#include "decode/input/file_reader.h"

namespace skippr {

/// Arrow's IPC formats: the file, which is also Feather 2, and the stream.
bool is_arrow(std::string_view head);

std::unique_ptr<FileReader> open_arrow_file(const InputFile& input);

}  // namespace skippr

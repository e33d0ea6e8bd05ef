#pragma once

#include "decode/input/file_reader.h"

namespace skippr {

/// The FileReader for JSON and CSV, compressed or not.
std::unique_ptr<FileReader> open_text_reader(const InputFile& input);

}  // namespace skippr

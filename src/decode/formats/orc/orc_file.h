#pragma once

#include <memory>
#include <string_view>

#include "decode/input/file_reader.h"

namespace skippr {

bool is_orc(std::string_view head);

std::unique_ptr<FileReader> open_orc_file(const InputFile& input);

}  // namespace skippr
